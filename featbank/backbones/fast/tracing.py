"""Rewriting a convolutional network, as torch.fx traces it, in a device's own operations."""

import copy
import operator
from threading import Lock, get_ident
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.fx.experimental.optimization import fuse
from torch.nn import functional as F

from featbank.backbones.fast.layers import Convolution, channels_last, lay_channels_last
from featbank.backbones.fast.operations import Operations


class Fused(nn.Module):
    """A convolution, with the sum and the ReLU that follow it."""

    def __init__(self, conv: Any, relu: bool, ops: Operations) -> None:
        super().__init__()
        bias = torch.zeros(conv.out_channels) if conv.bias is None else conv.bias
        weight = channels_last(ops.placed(conv.weight))
        self.layer = Convolution(weight, ops.placed(bias), conv.stride, conv.padding, relu)
        self.ops = ops

    def forward(self, x: Tensor, plus: Tensor | None = None) -> Tensor:
        plus = None if plus is None else plus.movedim(1, -1)
        return self.ops.convolve(x.movedim(1, -1), self.layer, plus).movedim(-1, 1)


class _Tracer(fx.Tracer):
    """While fx traces, it takes over every module's calls, even those of other threads."""

    lock = Lock()

    def __init__(self) -> None:
        super().__init__()
        self._thread = get_ident()

    def call_module(self, m: nn.Module, forward: Any, args: Any, kwargs: Any) -> Any:
        if get_ident() != self._thread:
            return forward(*args, **kwargs)
        return super().call_module(m, forward, args, kwargs)

    def getattr(self, attr: str, attr_val: Any, parameter_proxy_cache: Any) -> Any:
        if get_ident() != self._thread:
            return attr_val
        return super().getattr(attr, attr_val, parameter_proxy_cache)


def trace(part: nn.Module) -> fx.GraphModule:
    with _Tracer.lock:
        return fx.GraphModule(root := nn.Sequential(part), _Tracer().trace(root))


def rewritten(part: nn.Module, ops: Operations) -> nn.Module:
    """The same function of one tensor, for inference."""
    part = copy.deepcopy(part)
    for layer in part.modules():
        if type(layer).forward is nn.Conv3d.forward:  # fx would not know torchvision's subclasses
            layer.__class__ = nn.Conv3d
    traced = fuse(trace(part), inplace=True, no_trace=True)  # which folds BatchNorm in
    assert isinstance(traced, fx.GraphModule)
    graph, modules = traced.graph, dict(traced.named_modules())

    def called(node: fx.Node) -> Any:
        return modules[str(node.target)] if node.op == "call_module" else node.target

    def is_relu(node: fx.Node) -> bool:
        return isinstance(called(node), nn.ReLU) or called(node) is F.relu

    def is_sum(node: fx.Node) -> bool:
        return called(node) is operator.add and len(node.all_input_nodes) == 2

    for node in [node for node in graph.nodes if isinstance(called(node), nn.Identity)]:
        node.replace_all_uses_with(node.all_input_nodes[0])
        graph.erase_node(node)
    for node in [node for node in graph.nodes if _is_ordinary(called(node))]:
        chain, inputs = [node], node.all_input_nodes
        for follows in (is_sum, is_relu):
            if len(users := list(chain[-1].users)) == 1 and follows(users[0]):
                inputs += [other for other in users[0].all_input_nodes if other is not chain[-1]]
                chain += users
        modules[name := f"fused_{node.name}"] = Fused(called(node), is_relu(chain[-1]), ops)
        traced.add_module(name, modules[name])
        with graph.inserting_after(chain[-1]):
            chain[-1].replace_all_uses_with(graph.call_module(name, tuple(inputs)))
        for replaced in reversed(chain):
            graph.erase_node(replaced)
    traced.delete_all_unused_submodules()
    traced.recompile()
    return placed(traced, ops)


def placed(network: nn.Module, ops: Operations) -> nn.Module:
    """On the device, with its weights channels last."""
    lay_channels_last(network.to(ops.device, ops.dtype))
    return network


def _is_ordinary(layer: Any) -> bool:
    return (
        type(layer) in (nn.Conv2d, nn.Conv3d)
        and {layer.groups, *layer.dilation} == {1}
        and layer.padding_mode == "zeros"
        and not isinstance(layer.padding, str)
    )
