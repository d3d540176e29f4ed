import hashlib
import random
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from importlib.util import find_spec

import h5py
import pytest
import timm
import torch
from safetensors.torch import save_file
from torchvision.models.video import r2plus1d_18, r3d_18

import featbank
from featbank import FeatbankError
from featbank.backbones import BACKBONES, SYMMETRIC
from featbank.backbones.fast import operations_for
from featbank.backbones.fast.layers import Convolution, channels_last
from featbank.backbones.i3d.layers import MaxPool, pad_same
from featbank.backbones.weights import Pretrained
from featbank.geometry import Geometry
from tests.helpers import SIZES, load, noise, write_video

CPU = torch.device("cpu")
ON_CPU = operations_for(CPU, torch.float32)
CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
SHAPES = [
    (8, 1, 64, 64),
    (5, 1, 33, 47),
    (2, 3, 17, 17),
    (16, 2, 50, 70),
    (1, 1, 40, 40),
    (11, 1, 36, 31),
]
WIDTHS = {
    "i3d": 1024,
    "resnet18-layer3": 256,
    "flow": 9,
    "dinov2": 384,
    "inception": 2048,
    "slowfast": 2304,
    "vivit": 768,
    "vjepa2": 1024,
}
PARAMETERS = {  # upstream's count, less its classifier of 400 actions
    "i3d": 12_697_264 - 1025 * 400,
    "r3d": 33_371_472 - 513 * 400,
    "r3d-softplus": 33_371_472 - 513 * 400,
    "r2plus1d": 31_505_325 - 513 * 400,
    "slowfast": 34_566_488 - 2305 * 400,
}


def samples_for(frames, stride, height, width, rows=3):
    geometry = Geometry(fps=None, frames=frames, stride=stride, height=height, width=width)
    seeded = torch.Generator().manual_seed(0)
    return geometry, torch.rand(geometry.history + rows, height, width, 3, generator=seeded) * 2 - 1


def error(found, expected):
    assert found.shape == expected.shape
    return ((found.cpu() - expected).norm() / expected.norm()).item()


def same_weights(a, b):
    a, b = a.state_dict(), b.state_dict()
    return all(torch.equal(a[key], b[key]) for key in a if "tracked" not in key)


def perturb(network):
    """Give BatchNorm scales, shifts and statistics that differ in every channel."""
    torch.manual_seed(0)
    for name, values in network.state_dict().items():
        if values.ndim == 1 and not name.endswith("bn.weight"):
            values.mul_(torch.empty_like(values).uniform_(0.8, 1.2)).add_(0.01)
    return network.eval()


@cache
def resnet(name):
    return perturb(load(name))


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def i3d():
    return perturb(load("i3d"))


@pytest.fixture(scope="module")
def scaled_i3d():
    network = perturb(load("i3d"))
    for name, values in network.state_dict().items():
        if name.endswith("bn.weight"):
            values.uniform_(0.7, 1.2)[::7] *= -1
    return network


@pytest.mark.parametrize("name", BACKBONES)
def test_every_backbones_fast_path_is_the_same_function(name):
    frames, size = min(BACKBONES[name].frames, 4), SIZES.get(name, 32)
    network = perturb(load(name, frames=frames, size=size))
    geometry, samples = samples_for(frames, 1, size, size)
    expected = network.plain(geometry)(samples)
    assert expected.shape[:2] == (3, WIDTHS.get(name, 512))
    assert error(expected[0], expected[2]) > 1e-3
    assert error(network.fast(geometry, ON_CPU)(samples), expected) < 1e-4
    if name in PARAMETERS:
        assert sum(weight.numel() for weight in network.parameters()) == PARAMETERS[name]


def test_random_weights_are_seeded():
    first = load("resnet18")
    torch.manual_seed(1)
    assert same_weights(first, load("resnet18"))


def own_network():
    network = torch.nn.Conv3d(3, 6, 2)
    network.frames, network.size = 2, 16
    return network


@pytest.mark.parametrize(
    ("name", "weights", "width"),
    [
        (f"{__name__}:own_network", None, 6),
        ("timm:test_vit", "random", 64),
        ("timm:test_convnext", "random", 64),
    ],
)
def test_backbones_outside_the_table(tmp_path, name, weights, width):
    write_video(tmp_path / "videos/v.mkv", noise(0, 3))
    found = featbank.extract(name, study=tmp_path, weights=weights, grid=2, device="cpu")
    assert found.grid("v").shape == (3, 2, 2, width)
    assert found["v"].std(0).min() > 0


def test_vivit_loads_the_layout_of_its_upstream_checkpoint(tmp_path):
    from transformers import VivitConfig, VivitForVideoClassification

    upstream, x = (
        VivitForVideoClassification(VivitConfig(num_frames=2, image_size=32)).eval(),
        torch.randn(1, 3, 2, 32, 32),
    )
    upstream.save_pretrained(tmp_path)  # under the names that published files have
    maps = load("vivit", tmp_path / "model.safetensors", frames=2, size=32)(x)
    assert error(maps.flatten(2).mT, upstream.vivit(x.transpose(1, 2))[0][:, 1:]) < 1e-5


@pytest.mark.parametrize("length", range(1, 9))
@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (3, 2), (2, 2)])
def test_pools_pad_as_tensorflow_does(length, kernel, stride):
    x, kernel, stride = torch.rand(1, 2, length, 5, 6), (kernel,) * 3, (stride,) * 3
    expected = torch.max_pool3d(pad_same(x, kernel, stride), kernel, stride)
    assert torch.equal(MaxPool(kernel, stride)(x), expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_lowered_i3d_is_the_same_function(scaled_i3d, shape):
    geometry, samples = samples_for(*shape)
    found = scaled_i3d.fast(geometry, ON_CPU)(samples)
    assert error(found, scaled_i3d.plain(geometry)(samples)) < 1e-4


@pytest.mark.parametrize("name", ["r3d", "resnet18"])
@pytest.mark.parametrize("shape", [(5, 2, 33, 47), (3, 1, 50, 44)])
def test_resnets_in_any_shape_on_several_cores(name, shape):
    geometry, samples = samples_for(*(shape if name == "r3d" else (1, 1, *shape[2:])), rows=5)
    network, cores = resnet(name), torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        found = network.fast(geometry, ON_CPU)(samples)
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(cores)
    assert error(found, network.plain(geometry)(samples)) < 1e-4


def test_other_threads_run_their_networks_while_a_fast_path_is_built():
    class Watched(torch.nn.ReLU):
        def forward(self, x):
            found.append(ThreadPoolExecutor().submit(other, torch.ones(2)).result())
            return x

    network, found = load("c3d"), []
    other = torch.nn.Sequential(torch.nn.Linear(2, 2))
    network.stages[0].append(Watched())
    network.fast(samples_for(2, 1, 16, 16)[0], ON_CPU)
    assert torch.equal(found[0], other(torch.ones(2)))


@pytest.mark.parametrize("model", ["test_resnet", "test_efficientnet", "test_byobnet"])
def test_timms_convolutional_networks_keep_their_function(model):
    network, (geometry, samples) = perturb(load(f"timm:{model}")), samples_for(1, 1, 64, 64)
    expected = network.plain(geometry)(samples)
    assert error(network.fast(geometry, ON_CPU)(samples), expected) < 1e-4
    assert torch.equal(network.plain(geometry)(samples), expected)


@pytest.mark.parametrize("seed", range(40))
def test_convolutions_of_any_size_on_a_cpu(seed):
    torch.manual_seed(seed)
    draw = random.Random(seed)
    sides, size, padding = (
        [draw.randint(3, draw.choice([9, 90])) for _ in "hw"],
        [3, 3],
        [seed % 2] * 2,
    )
    axis, taps = draw.choice([None, 1, 3]), draw.choice([1, 3])
    if axis:
        for values, value in ((sides, draw.randint(1, 5)), (size, taps), (padding, taps // 2)):
            values.insert(axis - 1, value)
    x, weight = torch.randn(draw.randint(1, 5), *sides, 16), torch.randn(17, 16, *size)
    bias, relu, conv = torch.randn(17), draw.random() < 0.5, torch.conv3d if axis else torch.conv2d
    layer = Convolution(channels_last(weight), bias, [1] * len(size), padding, relu, axis or 1)
    expected = conv(x.movedim(-1, 1), weight, bias, padding=padding).movedim(1, -1)
    plus = draw.choice([None, torch.randn_like(expected)])
    expected = expected if plus is None else expected + plus
    assert error(ON_CPU.convolve(x, layer, plus), expected.relu() if relu else expected) < 1e-5


@pytest.mark.skipif(torch.cuda.is_available() or not find_spec("triton"), reason="no interpreter")
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("i3d", (8, 1, 16, 16)),
        ("i3d", (5, 2, 17, 22)),
        ("r3d", (3, 2, 17, 16)),
        ("resnet18", (1, 1, 18, 21)),
    ],
)
def test_triton_kernels_in_the_interpreter(scaled_i3d, name, shape):
    from featbank.backbones.fast.cuda import TritonOperations

    network = scaled_i3d if name == "i3d" else resnet(name)
    geometry, samples = samples_for(*shape, rows=2)
    fast = network.fast(geometry, TritonOperations(CPU, torch.float32))
    assert error(fast(samples), network.plain(geometry)(samples)) < 1e-4


@CUDA
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        *(("i3d", shape) for shape in (*SHAPES[1:4], (8, 1, 224, 224))),
        *((name, (4, 1, 64, 64)) for name in ("r3d", "r2plus1d", "c3d", "slowfast")),
        *((name, (1, 1, 96, 96)) for name in ("resnet18", "inception")),
    ],
)
def test_the_fast_path_on_a_gpu_is_the_same_function(scaled_i3d, name, shape):
    network = scaled_i3d if name == "i3d" else perturb(load(name))
    geometry, samples = samples_for(*shape)
    fast = network.fast(geometry, operations_for(torch.device("cuda"), torch.float16))
    found, expected = fast(samples.cuda()).float(), network.plain(geometry)(samples)
    assert error(found.mean((2, 3, 4)), expected.mean((2, 3, 4))) < 5e-3


def piergiaj_state(network):
    state = {key: v for key, v in network.state_dict().items() if "tracked" not in key}
    state["logits.conv3d.weight"] = torch.zeros(400, 1024, 1, 1, 1)
    state["logits.conv3d.bias"] = torch.zeros(400)
    assert len(state) == 287
    return state


def write_piergiaj(network, path):
    torch.save(piergiaj_state(network), path, _use_new_zipfile_serialization=False)


def write_hassony(network, path):
    names = {"b0": "0", "b1a": "1.0", "b1b": "1.1", "b2a": "2.0", "b2b": "2.1", "b3b": "3.1"}
    state = {}
    for key, values in piergiaj_state(network).items():
        key = re.sub(r"\.(b\d[ab]?)\.", lambda match: f".branch_{names[match[1]]}.", key.lower())
        state[key.replace(".bn.", ".batch3d.").replace("logits", "conv3d_0c_1x1")] = values
    assert "mixed_3b.branch_1.0.batch3d.running_mean" in state
    torch.save(state, path)


def write_keras(network, path):
    branches = {"b0": "0a_1x1", "b1a": "1a_1x1", "b1b": "1b_3x3"}
    branches |= {"b2a": "2a_1x1", "b2b": "2b_3x3", "b3b": "3b_1x1"}
    statistics = {"beta": "bias", "moving_mean": "running_mean", "moving_variance": "running_var"}
    layers = {"activation_1": {}, "Conv3d_6a_1x1_conv": {"bias": torch.zeros(400)}}
    for name, unit in network.named_modules():
        if hasattr(unit, "bn"):
            block, _, branch = name.replace("Mixed", "Conv3d").partition(".")
            layer = f"{block}_{branches[branch]}" if branch else block
            layers[f"{layer}_conv"] = {"kernel": unit.conv3d.weight.permute(2, 3, 4, 1, 0)}
            layers[f"{layer}_bn"] = {k: getattr(unit.bn, v) for k, v in statistics.items()}
    with h5py.File(path, "w") as file:
        root = file.create_group("model_weights")
        root.attrs["layer_names"] = [name.encode() for name in layers]
        for layer, weights in layers.items():
            group = root.create_group(layer)
            group.attrs["weight_names"] = [f"{layer}_1/{name}:0".encode() for name in weights]
            for name, values in weights.items():
                group[f"{layer}_1/{name}:0"] = values.detach().numpy()


@pytest.mark.parametrize(
    ("write", "name"), [(write_piergiaj, "w.pt"), (write_hassony, "w.pth"), (write_keras, "w.h5")]
)
def test_i3d_loads_each_upstream_layout(i3d, write, name, tmp_path):
    write(i3d, tmp_path / name)
    assert same_weights(load("i3d", tmp_path / name), i3d)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: state.pop("Mixed_4c.b0.bn.bias"), "Mixed_4c.b0.bn.bias is missing"),
        (lambda state: state.update(extra=torch.ones(1)), "extra is unexpected"),
        (
            lambda state: state.update({"Mixed_3b.b0.bn.bias": torch.ones(3)}),
            r"is \(3,\), not \(64",
        ),
        (lambda state: state.update(code=re.compile("x")), "not a file of plain weights"),
    ],
)
def test_weights_must_fit_exactly(i3d, change, message, tmp_path):
    state = piergiaj_state(i3d)
    change(state)
    torch.save(state, tmp_path / "w.pt")
    with pytest.raises(FeatbankError, match=message):
        load("i3d", tmp_path / "w.pt")


@pytest.mark.parametrize(("name", "build"), [("r3d", r3d_18), ("r2plus1d", r2plus1d_18)])
def test_video_resnets_are_torchvisions(name, build, tmp_path):
    upstream, x = perturb(build()), torch.randn(1, 3, 4, 32, 32)
    torch.save(upstream.state_dict(), tmp_path / "w.pth")
    upstream.fc = torch.nn.Identity()
    assert error(load(name, tmp_path / "w.pth")(x).mean((2, 3, 4)), upstream(x)) < 1e-5


def test_resnet_weights_load_as_they_are_and_inflated(tmp_path):
    upstream, x = (
        perturb(timm.create_model("resnet18", zero_init_last=False)),
        torch.randn(1, 3, 32, 32),
    )
    save_file(upstream.state_dict(), path := tmp_path / "w.safetensors")
    assert (
        error(load("resnet18", path)(x[:, :, None])[:, :, 0], upstream.forward_features(x)) < 1e-5
    )
    upstream.maxpool = torch.nn.Identity()  # R3D has none
    still = x[:, :, None].expand(
        -1, -1, 144, -1, -1
    )  # long enough for the middle to meet no padding
    assert error(load("r3d", path)(still)[:, :, 9], upstream.forward_features(x)) < 1e-4


def test_downloads_are_checked_and_failures_give_the_remedy(i3d, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    write_piergiaj(i3d, path := tmp_path / "w.pt")
    right = hashlib.sha256(path.read_bytes()).hexdigest()

    def download(url, sha256):
        named = replace(BACKBONES["i3d"], pretrained={"k": Pretrained(url, sha256, SYMMETRIC)})
        monkeypatch.setitem(BACKBONES, "i3d", named)
        return load("i3d", None)

    for url, sha256 in ((path.as_uri(), "0" * 64), (path.as_uri() + "x", right)):
        with pytest.raises(FeatbankError, match=f"{re.escape(url)}.*--weights FILE"):
            download(url, sha256)
    assert same_weights(download(path.as_uri(), right), i3d)
    path.unlink()
    assert same_weights(download(path.as_uri(), right), i3d)


@pytest.mark.parametrize(("down", "right", "channel"), [(0, 4, 0), (4, 0, 2), (-4, -4, 5)])
def test_flow_names_the_direction_of_a_move(tmp_path, down, right, channel):
    picture = noise(0, 1, 16)[0].repeat(4, 0).repeat(4, 1)
    moved = torch.from_numpy(picture).roll((down, right), (0, 1)).numpy()
    write_video(tmp_path / "videos/v.mkv", [picture, moved, moved])
    start, move, rest = featbank.extract("flow", study=tmp_path, size=64, device="cpu")["v"]
    assert move[:8].argmax() == channel
    assert move[channel] > 10 * max(start.max(), rest.max())
