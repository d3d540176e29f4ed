import pytest
import torch

from heads.models import HEADS, find_head


@pytest.fixture(params=[(name, ahead) for name in HEADS for ahead in (0, 3)], ids=str)
def head(request):
    name, ahead = request.param
    torch.manual_seed(0)
    return find_head(name)(feature_dim=12, num_gestures=5, look_ahead=ahead).eval()


def test_a_head_looks_exactly_as_far_as_it_declares(head):
    rows = torch.randn(2, 30, 12)
    changed = rows.clone()
    changed[0, 15] += 5
    differs = (head(rows) != head(changed)).any(-1)
    assert differs.shape == (2, 30)
    reached = list(range(15 - head.look_ahead, 16 + head.look_back))
    assert differs[0].nonzero().flatten().tolist() == reached
    assert not differs[1].any()


@pytest.mark.parametrize("length", [1, 20])
def test_streaming_gives_the_same_logits(head, length):
    rows, state, logits = torch.randn(2, length, 12), None, []
    for row in [*rows.unbind(1), *[rows[:, -1]] * head.look_ahead]:
        output, state = head.step(row, state)
        logits.append(output)
    torch.testing.assert_close(torch.stack(logits[head.look_ahead :], 1), head(rows))


def test_training_reaches_every_weight(head):
    logits = head.training_logits(torch.randn(4, head.window, 12))
    torch.nn.functional.cross_entropy(logits[:, 0], torch.arange(4)).backward()
    assert all(weight.grad.abs().sum() > 0 for weight in head.parameters())
