"""`--text`, with a tiny sentence model of random weights, and columns of vectors. All data is generated."""

import io
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest

from sgpnn_cli import InputError, compare, explain, load_model, read, train
from sgpnn_cli.reading.features import sentences

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TOPICS, FILLERS = ["invoice", "crash", "parcel"], [f"word{number}" for number in range(40)]
TEAMS = ["billing", "support", "shipping"]
WIDTH, LONGEST = 16, 12


def tiny_model(folder, seed):
    library = pytest.importorskip("sentence_transformers", reason="needs the text extra")
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    words = {word: number for number, word in enumerate(["[PAD]", "[UNK]", *TOPICS, *FILLERS])}
    tokenizer = Tokenizer(models.WordLevel(words, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    wrapped = PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="[PAD]", model_max_length=LONGEST)
    wrapped.save_pretrained(folder / "bare")
    torch.manual_seed(seed)
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 1}
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder / "bare")
    library.SentenceTransformer(str(folder / "bare")).save(str(folder / "model"), create_model_card=False)
    return folder / "model"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("tiny"), seed=0)


def tickets(rows=300, seed=0):
    """The team that suits a ticket's topic scores highest."""
    rng = np.random.default_rng(seed)
    topic = rng.integers(3, size=rows)
    texts = [" ".join(rng.permutation([TOPICS[each]] * 2 + list(rng.choice(FILLERS, 3)))) for each in topic]
    return pd.DataFrame(4 * np.eye(3)[topic] + rng.random((rows, 3)), columns=TEAMS).assign(body=texts)


def hit_rate(model, new, **options):
    return (model.predict(new, top=1, **options)["top1"] == new[TEAMS].idxmax(axis=1)).mean()


def test_the_words_decide_and_the_model_holds_none_of_them(folder, sgpnn):
    tickets().to_csv("tickets.csv", index=False)
    sgpnn("train", "tickets.csv", "--scores", ",".join(TEAMS), "--text", "body", "--text-model", folder, "--out", "m")
    assert hit_rate(load_model("m"), tickets(seed=1)) > 0.9
    with zipfile.ZipFile("m") as archive:
        stored = b"".join(map(archive.read, archive.namelist()))
    assert b"invoice" not in stored and b"word1" not in stored


def test_the_same_model_may_move_but_another_is_refused(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "first")
    model = train(read(tickets(), scores=TEAMS, text="body", text_model=tmp_path / "first"), "rpc")
    shutil.rmtree(tmp_path / "first")
    assert hit_rate(model, tickets(seed=1), text_model=folder) > 0.9
    with pytest.raises(InputError, match="is not the one that training used"):
        model.predict(tickets(), text_model=tiny_model(tmp_path, seed=1))


def test_a_folder_without_a_model_gets_one_clear_error(folder, tmp_path):
    with pytest.raises(InputError, match="holds no sentence model"):
        read(tickets(), scores=TEAMS, text="body", text_model=tmp_path)


def test_each_text_is_embedded_once_and_its_copies_are_held_out_together(folder, monkeypatch):
    library_model, encoded = sentences.sentence_model(str(folder))._model, []
    encode = library_model.encode
    monkeypatch.setattr(library_model, "encode", lambda texts, **options: encoded.extend(texts) or encode(texts))
    once = tickets(100, seed=2).drop_duplicates("body")
    once[TEAMS] = np.random.default_rng(0).random((len(once), 3))  # the words say nothing
    thrice = pd.concat([once.assign(run=run) for run in (0.1, 0.5, 0.7)])
    found = compare(read(thrice, scores=TEAMS, text="body", text_model=folder), ["extra-trees", "iblr"])
    assert sorted(encoded) == sorted(once["body"])
    assert found.summary["tau"].max() < 0.2


def test_a_long_text_is_read_past_the_models_limit_and_a_very_long_one_is_pointed_out(folder):
    start, very_long = "word1 " * LONGEST, "word1 " * LONGEST * sentences.MOST_PIECES
    texts = [start + "crash", start + "parcel", very_long + "crash", very_long + "parcel", None]
    data = read(tickets(5).assign(body=texts), scores=TEAMS, text="body", text_model=folder)
    numbers = data.X.to_numpy()
    assert np.abs(numbers[0] - numbers[1]).max() > 0.01
    assert numbers[2] == pytest.approx(numbers[3], abs=1e-5)
    assert not numbers[4].any()
    assert "body: of 2 very long texts, only the start is read" in data.notes


def test_text_may_stand_in_a_sheet_or_in_a_key(folder):
    frame, options = tickets().drop_duplicates("body"), {"text": "body", "text_model": folder}
    frame = frame.assign(ticket=[f"t{number}" for number in frame.index])
    plain = read(frame.drop(columns="ticket"), scores=TEAMS, **options)
    joined = read(frame.drop(columns="body"), scores=TEAMS, join=frame[["ticket", "body"]], **options)
    lines = frame.melt("body", TEAMS, "team", "score")
    long = read(lines, long_key="body", long_label="team", scores="score", **options)
    pd.testing.assert_frame_equal(joined.X, plain.X)
    pd.testing.assert_frame_equal(long.X, plain.X)


def test_a_new_label_is_ranked_by_its_description(folder):
    rng = np.random.default_rng(0)
    topic = np.arange(30) % 3
    descriptions = [f"{TOPICS[each]} {TOPICS[each]} {word}" for each, word in zip(topic, FILLERS, strict=False)]
    sheet = pd.DataFrame({"label": [f"item{number}" for number in range(30)], "about": descriptions})
    scores = pd.DataFrame(2.0 * topic[:27] + rng.normal(size=(60, 27)), columns=sheet["label"][:27])
    data = read(scores, scores="item*", label_features=sheet, text="about", text_model=folder)
    ranks = train(data).predict(scores[:1]).iloc[0]
    assert ranks["item29"] < ranks["item28"] < ranks["item27"]
    assert explain(data).coefficients.empty


def test_explain_counts_a_text_as_one_feature_and_names_none_of_its_numbers(folder):
    frame = tickets().assign(hour=np.random.default_rng(0).integers(24, size=300))
    found = explain(read(frame, scores=TEAMS, text="body", text_model=folder))
    assert found.importance.index.tolist() == ["body", "hour"]
    assert "body." not in repr(found).replace("on body.", "")


def test_without_the_option_free_text_is_pointed_out():
    assert "left out, since they seem to be free text (see text=): body" in read(tickets(), scores=TEAMS).notes


def with_vectors(frame):
    noise = np.random.default_rng(0).normal(size=(len(frame), 3))
    return frame.assign(body=list((frame[TEAMS].to_numpy() + noise / 2).astype(np.float32)))


def test_a_column_of_vectors_is_that_many_numbers(tmp_path, sgpnn):
    pytest.importorskip("pyarrow")
    frame = with_vectors(tickets())
    data = read(frame, scores=TEAMS)
    assert data.X.to_numpy().tolist() == np.stack(frame["body"]).tolist()
    assert data.feature_sets == {"body": ["body.1", "body.2", "body.3"]}
    frame.to_parquet("rows.parquet")
    assert read("rows.parquet", scores=TEAMS).X.equals(data.X)
    sgpnn("train", "rows.parquet", "--scores", ",".join(TEAMS), "--no-check", "--out", "m")
    firsts = pd.read_csv(io.StringIO(sgpnn("predict", "m", "rows.parquet", "--top", 1).stdout))["top1"]
    assert (firsts == frame[TEAMS].idxmax(axis=1)).mean() > 0.95
    assert load_model("m").predict({"body": [0, 4, 0]}, top=1)["top1"].item() == "support"


def test_vectors_may_be_empty_or_whole_but_not_of_another_length():
    frame = tickets(3)
    data = read(frame.assign(body=[[0.5, 1], None, [0, -2]]), scores=TEAMS)
    np.testing.assert_array_equal(data.X, [[0.5, 1], [np.nan, np.nan], [0, -2]])
    with pytest.raises(InputError, match="row 2, column 'body': this is no list of 2 numbers"):
        read(frame.assign(body=[[0.5, 1], None, [0.5]]), scores=TEAMS)


def test_a_vector_that_is_a_category_has_the_same_name_in_every_process():
    data = read(tickets(2).assign(body=[[0.5, 1.5], [1.5, 0.5]]), scores=TEAMS, categorical="body")
    assert data.X["body"][0] == "[2 numbers ac6f844c89adc7ca]"


def test_the_default_model_reads_headlines(public_file, monkeypatch):
    hub = pytest.importorskip("huggingface_hub", reason="needs the text extra")
    if not isinstance(hub.try_to_load_from_cache(sentences.DEFAULT_MODEL, "model.safetensors"), str):
        pytest.skip("needs the default text model, which any use of --text downloads")
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)
    data = read(public_file("text/headlines.csv"), scores="anger,disgust,fear,joy,sadness,surprise", text="text")
    assert len(data.recipe["embeddings"][0]["revision"]) == 40
    assert train(data, check=True, fast=True).held_out[0].score > 0.55
