import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from zipfile import ZipFile

import pytest
from scenarios import write_scenario

from sgpnn_cli.datasets import catalogue, downloads, loaders
from sgpnn_cli.datasets.downloads import values_digest
from sgpnn_cli.errors import DataUnavailable

# Generated, in the layout of the sushi files. The first two respondents have equal features.
SUSHI = {
    "sushi3a.5000.10.order": "10 1\n0 10 7 0 1 2 3 4 5 6 8 9\n0 10 9 8 7 6 5 4 3 2 1 0\n0 10 0 1 2 3 4 5 6 7 8 9\n",
    "sushi3.udata": "".join(
        f"{user}\t0\t2\t{seconds}\t5\t1\t0\t5\t1\t0\t0\n" for user, seconds in enumerate((9, 9, 8))
    ),
}


@pytest.fixture
def answers():
    """What the site does with the next requests before it serves files: a status, `cut` or `silence`."""
    return []


@pytest.fixture
def asked():
    return []


@pytest.fixture
def site(tmp_path, monkeypatch, answers, asked):
    """A folder that is served on loopback in place of the sushi site."""
    folder, over = tmp_path / "site", threading.Event()
    folder.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            answer = answers.pop(0) if answers else None
            if answer is None:
                super().do_GET()
            elif answer == "silence":
                over.wait(10)
            elif answer == "cut":
                self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 100\r\n\r\nPK")
            else:
                self.send_error(answer)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        digests = {f"sushi/{name}": values_digest(text.encode()) for name, text in SUSHI.items()}
        monkeypatch.setattr(loaders, "_SUSHI", replace(loaders._SUSHI, url=f"{address}/sushi.zip"))
        monkeypatch.setattr(loaders, "_ASLIB", address)
        monkeypatch.setattr(downloads, "published_digests", lambda: digests)
        monkeypatch.setattr(downloads, "_PAUSE", 0)
        monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")
        monkeypatch.setenv("SGPNN_DATA", str(tmp_path / "own"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        over.set()
        server.shutdown()


def publish(site, change=str):
    with ZipFile(site / "sushi.zip", "w") as archive:
        for name, text in SUSHI.items():
            archive.writestr(f"sushi3-2016/{name}", change(text))


def test_a_download_with_other_line_ends_passes_and_is_cached(site, sgpnn):
    publish(site, lambda text: text.replace("\n", "\r\n"))
    shown = sgpnn("prepare", "sushi").stdout
    assert "2 rows" in shown
    assert "toro > ebi > anago" in shown
    assert "not redistributed" in shown
    (site / "sushi.zip").unlink()
    assert sgpnn("prepare", "sushi").stdout == shown


def test_a_download_with_other_values_is_refused(site, sgpnn, tmp_path):
    publish(site, lambda text: text.replace("8", "3"))
    assert "does not hold the published values" in sgpnn("prepare", "sushi", status=1).stderr
    assert not (tmp_path / "cache").exists()


def test_a_dataset_that_cannot_be_had_is_named_and_the_rest_runs(site, sgpnn, tmp_path):
    (tmp_path / "s.yaml").write_text("datasets: [sushi, iris]\nmethods: [constant]")
    result = sgpnn("cv", "s.yaml", "--jobs", 1, status=1)
    assert "sushi.zip" in result.stderr
    assert str(tmp_path / "own" / "sushi") in result.stderr
    assert "iris,ranking,constant" in (tmp_path / "results/s/scores.csv").read_text()


def test_an_archive_is_fetched_once_and_a_damaged_cache_again(site, asked, tmp_path):
    publish(site)
    assert catalogue.load("sushi").subgroups[0].labels[5] == "ikura"
    assert asked == ["/sushi.zip"]
    (tmp_path / "cache/sushi/sushi3.udata").write_text("0 1")
    assert len(catalogue.load("sushi")) == 2
    assert len(asked) == 2


@pytest.mark.parametrize("trouble", [503, 429, "cut", "silence"])
def test_passing_trouble_is_retried(site, answers, asked, monkeypatch, trouble):
    monkeypatch.setattr(downloads, "_TIMEOUT", 1)
    publish(site)
    answers.append(trouble)
    assert len(catalogue.load("sushi")) == 2
    assert len(asked) == 2


@pytest.mark.parametrize(("status", "requests"), [(404, 1), (503, 3)])
def test_the_message_has_the_status(site, answers, asked, status, requests):
    answers.extend([status] * 5)
    with pytest.raises(DataUnavailable, match=f"HTTP status {status}.*sushi.zip.*with sushi3.udata"):
        catalogue.load("sushi")
    assert len(asked) == requests


def test_a_page_in_place_of_the_archive_is_named(site):
    (site / "sushi.zip").write_text("<html>Sign in</html>")
    with pytest.raises(DataUnavailable, match="not the published zip file"):
        catalogue.load("sushi")


def test_a_scenario_is_downloaded_file_by_file(site, asked):
    for path in write_scenario(site / "MIP-2016").iterdir():
        downloads.published_digests()[f"aslib/MIP-2016/{path.name}"] = values_digest(path.read_bytes())
    for _ in range(2):
        assert catalogue.load("aslib-MIP-2016").folds.tolist() == [1, 0, 1]
    assert len(asked) == 4
