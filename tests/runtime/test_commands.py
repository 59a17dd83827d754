import sys

import pytest
from click.testing import CliRunner

from firedamp.errors import InputError
from firedamp.models import Model
from firedamp.runtime.records import Outgoing
from firedamp.store.engine import connect, sqlite_url
from firedamp.store.migrate import upgrade
from firedamp_cli.main import main
from firedamp_cli.process.one_process import publish_at_start
from firedamp_reporting_api.store.setups import StaleSetup, publish_site
from tests.runtime.tally import counts, frames, on_readings, tally_service
from tests.support.live import eventually, live
from tests.support.mines import SMALL_SITE, small_site


@pytest.fixture
def firedamp(tmp_path):
    upgrade(connect(sqlite_url(tmp_path)))

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(main, [*map(str, arguments), "--data", str(tmp_path)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return invoke


@pytest.fixture
def publish(firedamp, tmp_path):
    def publish(text, status=0):
        (tmp_path / "site.yaml").write_text(text)
        return firedamp("sites", "publish", tmp_path / "site.yaml", "--reason", "Surveyed", status=status)

    return publish


@pytest.fixture
def models(firedamp, publish, tmp_path):
    publish(SMALL_SITE)
    for seed in range(2):
        Model.assemble(small_site(), {"weights": b"%d" % seed}, "2020", f"202{seed}", seed).save(tmp_path / str(seed))
    return [firedamp("models", "publish", "small", tmp_path / seed, "--reason", "Trained").strip() for seed in "01"]


def test_a_methane_limit_at_which_gas_explodes_is_published_only_once_confirmed(firedamp, publish, tmp_path):
    slip = SMALL_SITE.replace("alarm: 1.5", "alarm: 15", 1)
    assert "Methane can explode from 5" in publish(slip, status=1)
    with connect(sqlite_url(tmp_path)).begin() as connection, pytest.raises(InputError, match="can explode"):
        publish_at_start(connection, slip)
    assert "file 1" in firedamp("sites", "publish", tmp_path / "site.yaml", "--reason", "Drainage", "--confirmed")
    assert "file 2" in publish(slip.replace("600", "900"))


def test_starting_with_a_file_that_a_command_published_undoes_no_later_change(firedamp, publish, tmp_path):
    publish(SMALL_SITE)
    publish(lowered := SMALL_SITE.replace("warning: 1.0", "warning: 0.6"))
    with connect(sqlite_url(tmp_path)).begin() as connection:
        publish_at_start(connection, SMALL_SITE)
    assert firedamp("sites", "show", "small") == lowered


def test_site_files_are_kept_by_version_with_who_and_why(firedamp, publish):
    assert publish(SMALL_SITE) == "small: Published site file 1.\n"
    assert "already in force" in publish(SMALL_SITE)
    assert "line 3" in publish(SMALL_SITE.replace("UTC", "Atlantis"), status=1)
    publish(SMALL_SITE.replace("600", "900"))
    assert firedamp("sites", "list").splitlines()[1].split()[:4] == ["small", "2", "-", "-"]
    assert firedamp("sites", "show", "small", "--version", 1) == SMALL_SITE
    assert firedamp("sites", "history", "small").count("Surveyed") == 2
    assert "no site called other" in firedamp("sites", "show", "other", status=1)
    assert "revision" in firedamp("migrate")


def test_a_command_that_needs_the_cluster_extra_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg2", None)
    result = CliRunner().invoke(main, ["users", "list"], env={"FIREDAMP_DATABASE_URL": "postgresql://127.0.0.1/none"})
    assert (result.exit_code, "pip install '.[cluster]'" in result.output) == (1, True)


def test_an_edit_of_an_old_version_is_refused(publish, tmp_path):
    publish(SMALL_SITE)
    publish(SMALL_SITE.replace("600", "900"))
    with connect(sqlite_url(tmp_path)).begin() as connection, pytest.raises(StaleSetup, match="Version 2 is in force"):
        publish_site(connection, SMALL_SITE.replace("600", "300"), "me", "", base_version=1)


def test_models_are_shadowed_promoted_and_rolled_back(firedamp, models):
    def after(action, *version):
        firedamp("models", action, "small", *version, "--reason", "Decided")
        return firedamp("sites", "list").splitlines()[1].split()[2:4]

    first, second = models
    assert after("promote", first) == [first, "-"]
    assert after("shadow", second) == [first, second]
    assert "shadow" in firedamp("models", "list", "small")
    assert after("promote") == [second, "-"]
    assert after("roll-back") == [first, "-"]
    assert after("roll-back") == ["-", "-"]
    assert "no model in force" in firedamp("models", "roll-back", "small", "--reason", "Again", status=1)
    assert "no model abc" in firedamp("models", "promote", "small", "abc", "--reason", "Typo", status=1)


def test_a_model_that_no_longer_fits_gives_way_to_a_new_site_file(firedamp, publish, models):
    firedamp("models", "promote", "small", models[0], "--reason", "Trained")
    assert f"withdrew model {models[0]}" in publish(SMALL_SITE.replace("BARO", "PRESSURE"))
    assert "it needs BARO" in firedamp("models", "promote", "small", models[0], "--reason", "Try", status=1)


def test_a_dead_letter_is_listed_shown_mended_and_sent_again(firedamp, tmp_path):
    stored = []
    with live(tmp_path, tally_service(lambda _, said: stored.extend(said))) as client:
        client.portal.call(
            client.backend.post, [Outgoing("readings", "small", b"{"), Outgoing("readings", "\x1b[2J", b"")]
        )
        eventually(lambda: firedamp("dead-letters", "list").count("\n") == 3)
        _, first, second = firedamp("dead-letters", "list").splitlines()
        assert "truncated" in first
        assert r"\x1b[2J" in second

        letter_id = first.split()[0]
        assert firedamp("dead-letters", "show", letter_id) == "{"
        (tmp_path / "mended").write_bytes(on_readings(frames(1, 2))[0].value)
        firedamp("dead-letters", "resend", letter_id, "--mended", tmp_path / "mended")
        eventually(lambda: counts(stored) == [1, 2])
    assert "no dead letter nothing" in firedamp("dead-letters", "resend", "nothing", status=1)
