import pytest

import sqlminer
from sqlminer.cli.main import main

URL = "postgresql://analyst:hunter2@127.0.0.1/shop"


@pytest.mark.parametrize("arguments", [[URL], ["models", ":memory:", URL]])
def test_a_usage_error_does_not_repeat_a_password(arguments, capsys):
    with pytest.raises(SystemExit):
        main(arguments)
    assert "analyst:***@" in capsys.readouterr().err


def test_a_url_given_as_a_source_is_not_repeated_whole(wh):
    with pytest.raises(sqlminer.SqlminerError, match=r"analyst:\*\*\*@"):
        wh.train(URL, "y")
