"""Heads of one shape as one function, so that a GPU runs each operation once for them all."""

from collections.abc import Sequence
from itertools import chain, count

import torch
from torch import Tensor, nn
from torch.func import functional_call, stack_module_state

from featbank.threads import own_random
from heads.models.base import Head


class Alone:
    """A stack of one, which takes any head."""

    def __init__(self, head: Head, seed: int) -> None:
        self._head, self._seed, self._calls = head, seed, count()
        self.weights: list[Tensor] = [w for w in head.parameters() if w.requires_grad]
        self.is_random = True  # until a first call shows that the head draws nothing itself

    def __call__(self, rows: Tensor, places: Tensor, chances: Tensor) -> Tensor:
        if not self.is_random:
            return self._head.training_logits(rows[0], places, chances[0])[None]
        with own_random(self._seed, next(self._calls)):
            before = _random_state(rows.device)
            logits = self._head.training_logits(rows[0], places, chances[0])[None]
            self.is_random = not torch.equal(before, _random_state(rows.device))
        return logits


class Stacked:
    """Each head's weights become a view of the stack's, so training the stack trains the heads."""

    is_random = False  # vmap refuses a head that draws, whose numbers would depend on the others

    def __init__(self, heads: Sequence[Head]) -> None:
        modules: list[nn.Module] = [_Training(head) for head in heads]
        weights, buffers = stack_module_state(modules)
        self._first, self._state = modules[0], weights | buffers
        self.weights = [weight for weight in weights.values() if weight.requires_grad]
        for number, module in enumerate(modules):
            for name, own in chain(module.named_parameters(), module.named_buffers()):
                own.data = self._state[name].detach()[number]

    def __call__(self, rows: Tensor, places: Tensor, chances: Tensor) -> Tensor:
        """`training_logits`, with a first dimension for the heads in all but `places`."""

        def one(state: dict[str, Tensor], rows: Tensor, chances: Tensor) -> Tensor:
            logits: Tensor = functional_call(self._first, state, (rows, places, chances))
            return logits

        found: Tensor = torch.vmap(one)(self._state, rows, chances)
        return found


class _Training(nn.Module):
    """`functional_call` calls only `forward`."""

    def __init__(self, head: Head) -> None:
        super().__init__()
        self.head = head

    def forward(self, rows: Tensor, places: Tensor, chances: Tensor) -> Tensor:
        return self.head.training_logits(rows, places, chances)


def _random_state(device: torch.device) -> Tensor:
    states = [torch.get_rng_state()]
    if device.type != "cpu":
        states.append(torch.get_device_module(device).get_rng_state(device))
    return torch.cat(states)
