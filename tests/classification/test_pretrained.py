import shutil
import signal
from unittest.mock import Mock

import huggingface_hub
import pytest
import timm
import torch
from builders import read_csv_rows, read_weights, write_bar_dataset
from monai.networks import nets
from safetensors.torch import load_file, save_file

import stocot_seg
from stocot_seg import InputError
from stocot_seg.classification import networks
from stocot_seg.classification.pretrained import create_timm_network
from stocot_seg.core.settings import Plan


@pytest.fixture(autouse=True)
def hub_download(monkeypatch):
    """A mock of the hub's download function, which fails as if offline."""
    mock = Mock(side_effect=OSError("offline"))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", mock)
    return mock


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return write_bar_dataset(tmp_path_factory.mktemp("bars"), 9, test=3)


@pytest.fixture(scope="module")
def resnet_weights():
    return timm.create_model("resnet18").state_dict()


@pytest.fixture
def weights_file(resnet_weights, tmp_path):
    save_file(resnet_weights, tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def make_config(weights, network="resnet18", learning_rate=1e-9):
    plan = {"weights": str(weights), "network": network, "batch": 4}
    return {"plan": plan, "optimiser": {"kind": "sgd", "learning_rate": learning_rate}}


@pytest.mark.parametrize("source_kind", ["file", "directory", "hub"])
def test_train_starts_from_pretrained_weights(manifest, weights_file, hub_download, tmp_path, source_kind):
    hub_download.side_effect = lambda *_: str(weights_file)
    source = {"file": weights_file, "directory": tmp_path, "hub": "timm/resnet18.a1_in1k"}[source_kind]
    stocot_seg.train(manifest, tmp_path / "run", method="plain", steps=1, config=make_config(source))
    stem = load_file(tmp_path / "run" / "weights.safetensors")["0.network.conv1.weight"]
    assert torch.allclose(stem[:, 0], load_file(weights_file)["conv1.weight"].sum(dim=1), atol=1e-6)
    assert hub_download.call_count == (source_kind == "hub")


@pytest.mark.parametrize(("channel_count", "output_count"), [(1, 2), (2, 5), (3, 1000), (5, 3)])
def test_create_timm_network_adapts_stem_and_replaces_head(resnet_weights, channel_count, output_count):
    weights = {key: tensor.clone() for key, tensor in resnet_weights.items()}
    state = create_timm_network(Plan(network="resnet18"), channel_count, output_count, weights).state_dict()
    rgb_stem = resnet_weights["conv1.weight"]
    cycled_stem = rgb_stem[:, torch.arange(channel_count) % 3] * 3 / channel_count
    assert torch.allclose(state["conv1.weight"], cycled_stem if channel_count > 1 else rgb_stem.sum(1, keepdim=True))
    assert torch.equal(state["layer4.1.conv2.weight"], resnet_weights["layer4.1.conv2.weight"])
    assert len(state["fc.weight"]) == output_count
    assert not torch.equal(state["fc.weight"], resnet_weights["fc.weight"][:output_count])
    torch.testing.assert_close(weights, dict(resnet_weights), rtol=0, atol=0)


def test_create_timm_network_accepts_headless_greyscale_weights():
    weights = timm.create_model("resnet18", in_chans=1, num_classes=0).state_dict()
    state = create_timm_network(Plan(network="resnet18"), 2, 3, weights).state_dict()
    assert torch.allclose(state["conv1.weight"].sum(dim=1, keepdim=True), weights["conv1.weight"])


def test_weights_are_read_once_and_only_for_training(manifest, weights_file, monkeypatch, tmp_path):
    read_spy = Mock(wraps=networks.read_weights)
    monkeypatch.setattr(networks, "read_weights", read_spy)
    stocot_seg.train(manifest, tmp_path / "run", steps=1, folds=2, config=make_config(weights_file))
    weights_file.unlink()
    stocot_seg.predict(tmp_path / "run", manifest, tmp_path / "predictions")
    stocot_seg.audit(tmp_path / "run", tmp_path / "audit")
    read_spy.assert_called_once()


@pytest.mark.parametrize(
    ("network", "edit_weights", "message"),
    [
        ("resnet34", dict, "do not fit resnet34: no 4D layer1.2.conv1.weight"),
        ("densenet121", dict, "do not fit densenet121: no 4D features.conv0.weight"),
        ("resnet18", lambda _: {}, "do not fit resnet18: no 4D conv1.weight"),
        ("resnet18", lambda weights: weights | {"bn1.bias": torch.zeros(3)}, "do not fit resnet18: .*bn1.bias"),
        ("resnet18", lambda weights: weights | {"conv1.weight": torch.zeros(3)}, "do not fit resnet18: .*conv1"),
    ],
)
def test_train_rejects_mismatched_weights(manifest, resnet_weights, tmp_path, network, edit_weights, message):
    save_file(edit_weights(resnet_weights), tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=message):
        stocot_seg.train(manifest, tmp_path / "run", steps=1, config=make_config(tmp_path, network))
    assert not (tmp_path / "run").exists()


def test_train_rejects_unavailable_weights(manifest, tmp_path):
    (tmp_path / "model.safetensors").write_text("truncated")
    for source, message in [("timm/resnet18.a1_in1k", "download failed: offline"), (tmp_path, "cannot be read")]:
        with pytest.raises(InputError, match=message):
            stocot_seg.train(manifest, tmp_path / "run", steps=1, config=make_config(source))
        assert not (tmp_path / "run").exists()


def create_monai_network(plan, in_channels, output_count, _weights):
    """Create the network that release 0.3.0 used with `plan.weights`."""
    if plan.network == "densenet121":
        return nets.densenet121(spatial_dims=2, in_channels=in_channels, out_channels=output_count)
    sizes = {"n_input_channels": in_channels, "num_classes": output_count}
    return nets.resnet18(spatial_dims=2, conv1_t_stride=2, bias_downsample=False, **sizes)


def interrupt_training(step):
    if step.training.step == 2:
        signal.raise_signal(signal.SIGTERM)


@pytest.mark.parametrize("network", ["resnet18", "densenet121"])
def test_runs_with_monai_keys_predict_and_resume_identically(manifest, monkeypatch, tmp_path, network):
    save_file(timm.create_model(network).state_dict(), tmp_path / "model.safetensors")
    options = {"method": "plain", "steps": 3, "config": make_config(tmp_path, network, learning_rate=1e-3)}
    with monkeypatch.context() as patch:
        patch.setattr(networks, "create_timm_network", create_monai_network)
        with pytest.raises(KeyboardInterrupt):
            stocot_seg.train(manifest, tmp_path / "monai", **options, callbacks=[interrupt_training])
        shutil.copytree(tmp_path / "monai", tmp_path / "timm")
        stocot_seg.train(manifest, tmp_path / "monai", **options, resume=True)
        stocot_seg.predict(tmp_path / "monai", manifest, tmp_path / "expected")
    stocot_seg.predict(tmp_path / "monai", manifest, tmp_path / "actual")
    actual, expected = (read_csv_rows(tmp_path / name / "predictions.csv") for name in ("actual", "expected"))
    assert actual == expected

    stocot_seg.train(manifest, tmp_path / "timm", **options, resume=True)
    # The libraries sum a dense block's gradients in different orders.
    tolerance = 1e-5 if network == "densenet121" else 0
    torch.testing.assert_close(
        read_weights(tmp_path / "timm"), read_weights(tmp_path / "monai"), rtol=0, atol=tolerance
    )
