import pytest
from builders import TINY_CONFIG, read_csv_rows
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import stocot_seg


def test_tensorboard_events_match_csv_log(phantoms, tmp_path):
    stocot_seg.train(phantoms, tmp_path / "run", steps=3, config=TINY_CONFIG, tensorboard=True)
    events = EventAccumulator(str(tmp_path / "run" / "tensorboard")).Reload().Scalars("loss")
    expected = [float(row["loss"]) for row in read_csv_rows(tmp_path / "run" / "log.csv")]
    assert [event.value for event in events] == pytest.approx(expected)
