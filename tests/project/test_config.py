import pytest

from evalstore import InputError, Project


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[scorer.a]", "did you mean scorers"),
        ('[systems.a]\npyton = "a:b"', r'(?s)unknown key "pyton" in \[systems.a\].*did you mean python'),
        ('[scorers.a]\ntype = "exakt"', "did you mean exact"),
        ('[scorers.a]\ntype = "exact"\nextract = "("', r"\[scorers.a\].*not a regular expression"),
        ('[scorers.a]\nextract = "\\d"', "single quotes"),
        ('[cases]\nfields = { imput = "q" }', "did you mean input"),
        ("[systems.a]\nconcurrency = 2", "a system needs"),
        ('[systems."../a"]\npython = "a:b"', "cannot be a name"),
    ],
)
def test_mistakes_are_named(folder, config, message):
    folder.write("evalstore.toml", config)
    with pytest.raises(InputError, match=message):
        assert folder.api.opened().config.scorers


def test_the_project_is_found_upward_and_the_store_can_be_elsewhere(minimal, monkeypatch, tmp_path):
    monkeypatch.setenv("EVALSTORE_DIR", str(tmp_path / "elsewhere"))
    Project.open(minimal.write("a/b/file", "").parent).run()
    assert (tmp_path / "elsewhere/refs/app").is_file() and not minimal.store.root.exists()
