import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell


@pytest.fixture
def people():
    """30 of 100 smokers died, and 10 of 100 others, so rr is 3."""
    died = [True] * 30 + [False] * 70 + [True] * 10 + [False] * 90
    return pd.DataFrame({"smoker": [True] * 100 + [False] * 100, "died": died})


@pytest.fixture
def shell(people, con, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shell = InteractiveShell.instance()
    shell.push({"people": people, "con": con})
    yield shell
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()
