import pytest

from dev.generate.files import PROJECT, generated_files, left_over

FILES = generated_files()


@pytest.mark.parametrize("name", FILES)
def test_a_generated_file_is_up_to_date(name):
    same = (PROJECT / name).read_text() == FILES[name]  # A bare comparison would print a huge difference.
    assert same, f"{name} is out of date. Run: make crds"


def test_no_generated_file_is_left_over():
    assert left_over(FILES) == [], "Run: make crds"
