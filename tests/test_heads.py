import pytest
import torch

from heads.models import HEADS, find_head
from heads.models.layers import SelfAttention


def build(name, ahead):
    torch.manual_seed(0)
    return find_head(name)(feature_dim=12, num_gestures=5, look_ahead=ahead).double().eval()


def rows_of(length):
    return torch.randn(2, length, 12, dtype=torch.float64)


def reached(head, length, row):
    """The rows whose logits depend on one row."""
    rows = rows_of(length)
    changed = rows.clone()
    changed[0, row] += 5
    differs = (head(rows) != head(changed)).any(-1)
    assert differs.shape == (2, length)
    assert not differs[1].any()
    return differs[0].nonzero().flatten().tolist()


@pytest.fixture(params=[(name, ahead) for name in HEADS for ahead in (0, 3)], ids=str)
def head(request):
    return build(*request.param)


def test_a_head_looks_exactly_as_far_as_it_declares(head):
    found = reached(head, 300, 150)
    assert found[0] == 150 - head.look_ahead
    if head.look_back is not None:
        assert found[-1] == 150 + head.look_back


@pytest.mark.parametrize("name", HEADS)
def test_a_head_for_whole_videos_looks_both_ways(name):
    assert reached(build(name, None), 15, 7) == list(range(15))


@pytest.mark.parametrize("length", [1, 20])
def test_streaming_gives_the_same_logits(head, length):
    rows, state, logits = rows_of(length), None, []
    for row in [*rows.unbind(1), *[rows[:, -1]] * head.look_ahead]:
        output, state = head.step(row, state)
        logits.append(output)
    torch.testing.assert_close(torch.stack(logits[head.look_ahead :], 1), head(rows))


def size(state):
    return state.numel() if torch.is_tensor(state) else sum(map(size, state))


def test_a_stream_of_long_stretches_gives_the_same_logits_in_bounded_state(head):
    rows = rows_of(700)
    early, first = head.advance(rows[:, :100])
    late, second = head.advance(rows[:, 100:], first)
    torch.testing.assert_close(torch.cat([early, late], 1), head.advance(rows)[0])
    assert size(first) == size(second)


@pytest.mark.parametrize("ahead", [0, 3, None])
@pytest.mark.parametrize("name", HEADS)
def test_training_sees_what_prediction_gives_and_reaches_every_weight(name, ahead):
    head, rows = build(name, ahead), rows_of(96)
    places = head.training_places(96)
    logits = head.training_logits(rows, places)
    if name != "argmax":  # its probe learns from single rows
        torch.testing.assert_close(logits[-1], head(rows)[:, places])
    logits.log_softmax(-1)[..., 0].sum().backward()
    assert all(weight.grad.abs().sum() > 0 for weight in head.parameters())


@pytest.mark.parametrize("rows", [7, 20])
def test_attention_is_torchs_for_few_rows_and_for_many(rows):
    ours, theirs = SelfAttention(64), torch.nn.MultiheadAttention(64, 2, batch_first=True)
    theirs.in_proj_weight, theirs.in_proj_bias = ours.project.weight, ours.project.bias
    theirs.out_proj, x = ours.merge, torch.randn(3, rows, 64)
    torch.testing.assert_close(ours(x), theirs(x, x, x)[0])
