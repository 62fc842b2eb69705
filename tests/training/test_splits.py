"""Validation splits and folds."""

from hypothesis import given, strategies as st

from stocot_seg.datasets.case import Case
from stocot_seg.training.splits import assign_folds, assign_validation_split


@given(st.lists(st.sampled_from("abcdefgh"), min_size=8).filter(lambda names: len(set(names)) > 3), st.integers(0, 9))
def test_splits_keep_each_patient_together(patients, seed):
    cases = [Case(str(index), {}, patient=patient) for index, patient in enumerate(patients)]
    folds, assigned = assign_folds(cases, 3, seed), assign_validation_split(cases, 0.3, seed)
    assert set(folds.values()) == {0, 1, 2}
    assert {case.split for case in assigned} == {"train", "validation"}
    assert len({(case.patient, case.split, folds[case.id]) for case in assigned}) == len(set(patients))
