import numpy as np
import pytest
from builders import make_signals, write_bar_dataset, write_manifest_rows, write_wfdb_record


@pytest.fixture
def small_config():
    """Settings for a narrow network that learns the synthetic data sets in under 100 steps."""
    return {"plan": {"widths": [8, 16]}, "optimiser": {"learning_rate": 0.02}}


@pytest.fixture(scope="session")
def bar_manifest(tmp_path_factory):
    """Images of three classes, with correct labels. One case in 20 is trusted."""
    return write_bar_dataset(tmp_path_factory.mktemp("bars"), trusted=[1] + [0] * 19)


@pytest.fixture(scope="session")
def ecg_manifest(tmp_path_factory):
    """Two findings in 60 records. Both labels of the first record are wrong, and one cell is empty."""
    directory = tmp_path_factory.mktemp("ecgs")
    rows = [
        {
            "trusted": int(index == 6),
            "image": write_wfdb_record(directory / f"r{index}", make_signals(findings, index, 150 + index)),
            "label_AF": findings[0] ^ (index == 0),
            "label_MI": findings[1] ^ (index == 0),
        }
        for index, findings in enumerate(np.random.default_rng(0).integers(2, size=(60, 2)))
    ]
    rows[5]["label_MI"] = ""
    return write_manifest_rows(directory, rows)
