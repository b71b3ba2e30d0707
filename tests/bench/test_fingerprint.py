from ilb.bench import fingerprint


def hashed_files(module, monkeypatch):
    seen, read = set(), fingerprint._read
    fingerprint.code_hash(module)
    monkeypatch.setattr(fingerprint, "_read", lambda path: seen.add(path.name) or read(path))
    fingerprint.code_hash(module)
    return seen


def test_a_built_in_method_depends_on_what_it_imports_and_not_on_its_neighbours(monkeypatch):
    files = hashed_files("ilb.inverse.estimators.lp_time", monkeypatch)
    assert {"lp_time.py", "programs.py", "lp.py"} <= files
    assert not {"lp_phase.py", "auto.py"} & files


def test_a_users_method_depends_on_the_parts_of_ilb_that_it_uses(tmp_path, monkeypatch):
    (tmp_path / "borrower.py").write_text("import ilb\nfrom ilb import Coda\nclass Mine(ilb.Anytime): ...\n")
    monkeypatch.syspath_prepend(tmp_path)
    files = hashed_files("borrower", monkeypatch)
    assert {"borrower.py", "anytime.py", "betting.py", "coda.py"} <= files
    assert "exp4.py" not in files
