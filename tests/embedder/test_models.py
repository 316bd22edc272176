"""Models: which files are read, how they pool, which one an install runs, and the ways of providers."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from huggingface_hub import constants

from cairn_core.errors import Unavailable
from cairn_db.database import open_as_owner
from cairn_db.operator import status
from cairn_embedder import pinning, policy, store
from cairn_embedder.comparer.settings import ModelSettings as ComparerSettings
from cairn_embedder.models.downloads import COMMITS, model_file
from cairn_embedder.models.encoder import TooLong
from cairn_embedder.models.local import LocalEncoder
from cairn_embedder.models.onnx_files import network_file
from cairn_embedder.models.pooling import pooling_of
from cairn_embedder.models.remote import RemoteEncoder
from cairn_embedder.settings import ModelSettings
from tests.support.clients import eventually
from tests.support.instance import running_instance
from tests.support.outside.model_server import API_KEY, model_server
from tests.support.workplace import write_files

CACHE = ModelSettings().cache_dir


def folder_of(tmp_path, **texts):
    """MiniLM's files, and the JSON files given."""
    folder = tmp_path / "model"
    (folder / "1_Pooling").mkdir(parents=True)
    (folder / "tokenizer.json").symlink_to(model_file(policy.MINILM, ["tokenizer.json"]))
    (folder / "model.onnx").symlink_to(model_file(policy.MINILM, ["onnx/model_quantized.onnx"]))
    for name, content in texts.items():
        (folder / {"pooling": "1_Pooling/config.json", "config": "config.json"}[name]).write_text(json.dumps(content))
    return folder


@pytest.mark.parametrize(
    ("files", "pooling"),
    [
        ({}, "mean"),
        ({"pooling": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}}, "cls"),
        ({"pooling": {"pooling_mode": "lasttoken"}}, "lasttoken"),
        ({"pooling": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": True}}, "cls+mean"),
    ],
)
def test_the_pooling_is_read_from_the_models_files(tmp_path, files, pooling):
    assert pooling_of(str(folder_of(tmp_path, **files))) == pooling


def test_an_unknown_pooling_is_named(tmp_path):
    with pytest.raises(Unavailable, match="pools by latent"):
        pooling_of(str(folder_of(tmp_path, pooling={"pooling_mode": "latent"})))


def test_onnx_is_taken_where_the_safetensors_cannot_run(tmp_path):
    folder = folder_of(tmp_path, config={"model_type": "modernbert"})
    (folder / "model.safetensors").touch()
    assert network_file(str(folder), CACHE) == folder / "model.onnx"
    (folder / "model.onnx").unlink()
    with pytest.raises(Unavailable, match="a modernbert model cannot run from safetensors"):
        network_file(str(folder), CACHE)


@pytest.mark.parametrize(
    ("name", "exact"),
    [("english", [0.751, 0.655]), ("multilingual", [0.690, 0.703])],  # by transformers, in float32
)
async def test_roberta_checkpoints_give_their_own_cosines(name, exact):
    encoder = LocalEncoder(ModelSettings(embedder_model=name).spec.name, CACHE, 256)
    texts = ["where do cars go", "Automobiles park behind the warehouse.", "Autos parken hinter dem Lager."]
    query, *notes = (row / np.linalg.norm(row) for row in await encoder.encode(texts, is_urgent=True))
    assert np.array(notes) @ query == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize(
    "path", ["/v1", "/openai/deployments/a?api-version=2024-10-21", "/openai/deployments/a/embeddings?api-version=1"]
)
async def test_geminis_missing_index_and_azures_address(path):
    async with model_server(is_gemini=True) as server:
        encoder = RemoteEncoder("openai", "a", ModelSettings(openai_url=server.url + path).openai_url, API_KEY)
        vectors = await encoder.encode(texts := ["first", "second", "third"], is_urgent=True)
        await encoder.close()
    assert np.allclose(vectors, list(map(server.vector, texts)))


@pytest.mark.parametrize(("key", "error", "saying"), [(API_KEY, TooLong, "the text"), ("old", Unavailable, "API key")])
async def test_a_400_means_too_long_only_if_a_short_text_passes(key, error, saying):
    async with model_server(is_gemini=True, max_tokens=3) as server:
        encoder = RemoteEncoder("openai", "a", f"{server.url}/v1", key)
        with pytest.raises(error, match=saying):
            await encoder.encode(["one two three four"], is_urgent=True)
        await encoder.close()


def test_each_model_that_cairn_names_has_a_commit():
    named = {policy.MINILM, ModelSettings().reranker_model, ComparerSettings().comparer_model}
    assert named | set(policy.SHORT_NAMES.values()) == COMMITS.keys()


class Install:
    """What the embedder does at its start, on a database with no services."""

    def __init__(self, db):
        self.db = db

    async def start(self, name):
        """The stored models afterwards, as their ids and revisions."""
        settings = ModelSettings(embedder_model=str(name))
        return await self.store(await pinning.pinned(self.db.session(None), settings.spec, settings))

    async def store(self, spec):
        async with self.db.transaction(None) as tx:
            await store.want_model(tx, spec)
            return [(row.id, row.spec.revision) for row in await store.list_models(tx)]


@pytest.fixture
async def install(migrated_database):
    async with open_as_owner(migrated_database()) as db:
        yield Install(db)


async def test_a_hub_name_is_resolved_once_and_only_other_weights_make_another_model(install, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    repository, (first, new_card, retrained) = tmp_path / "models--acme--notes", (digit * 40 for digit in "123")

    def publish(commit, weights):
        files = {"tokenizer.json": "{}", "model.safetensors": weights}
        write_files(
            repository, {"refs/main": commit} | {f"snapshots/{commit}/{name}": text for name, text in files.items()}
        )

    publish(first, "weights")
    await install.store(ModelSettings(embedder_model="acme/notes").spec)  # as an earlier release stored it
    assert await install.start("acme/notes") == [(1, first)]
    publish(new_card, "weights")
    publish(retrained, "other weights")
    assert await install.start("acme/notes") == [(1, first)]
    assert await install.start(f"acme/notes@{new_card}") == [(1, new_card)]
    assert await install.start(f"acme/notes@{retrained}") == [(1, new_card), (2, retrained)]
    assert await install.start(f"acme/notes@{new_card}") == [(1, new_card)]
    shutil.rmtree(repository / "snapshots" / new_card)  # as in an image that was built again
    assert await install.start("acme/notes") == [(1, new_card), (3, retrained)]


async def test_a_folder_whose_files_change_is_another_model(install, tmp_path):
    folder, session = folder_of(tmp_path), install.db.session(None)
    ((_, first),) = await install.start(folder)
    (folder / "README.md").write_text("Ours.")
    assert await install.start(folder) == [(1, first)]
    (before,) = await store.list_models(session)
    (folder / "model.onnx_data").write_text("other weights")
    assert [model_id for model_id, _ in await install.start(folder)] == [1, 2]
    with pytest.raises(Unavailable, match="no longer has the weights"):
        pinning.load(before.spec, CACHE)

    # An earlier release stored no revision, and measured a background that these weights do not give.
    await store.set_spec(session, before, replace(before.spec, revision=""))
    await store.set_background(session, before.id, 0.5)
    assert (await install.start(folder))[0] == (1, "lost")


async def vectors(cairn):
    return await cairn.sql(
        "SELECT spec, embedding::text, vector_dims(embedding) AS size FROM vectors JOIN models ON id = model_id"
        " WHERE passage IS NULL"
    )


async def check_text_mode(cairn, agent, memory):
    found = await agent.search(query="warehouse", mode="precise")
    assert (found["results"][0]["id"], found["mode"]) == (memory["id"], "text")
    assert "tokenizer.json" in found["degraded"]
    assert "degraded" not in await agent.search(query="warehouse", mode="text")
    await agent.write("## One\n\nCut without a model.\n\n## Two\n\nThis too.")
    assert len(await eventually(lambda: cairn.sql("SELECT FROM passages"))) == 2


async def check_the_old_model_answers_until_the_new_one_is_complete(cairn, agent, memory, server):
    assert (await eventually(lambda: agent.found("automobiles park", mode="vector")))[0] == memory["id"]
    assert "degraded" not in await agent.search(query="cars")
    assert [row["size"] for row in await vectors(cairn)] == [384]
    assert (await status.status(cairn.db))["embedding_backlog"] > 0

    server.answering.set()
    await cairn.embedded()
    assert await cairn.sql("SELECT DISTINCT vector_dims(embedding) AS size FROM vectors") == [{"size": 768}]
    found = await agent.search(query="behind the warehouse", mode="vector")
    assert (found["results"][0]["id"], found.get("degraded")) == (memory["id"], None)
    assert "behind the warehouse" in server.texts


async def test_e1_an_install_runs_without_its_model_then_keeps_it_and_changes_it(tmp_path, migrated_database):
    """One test, since each start takes seconds."""
    data, url, folder = tmp_path / "data", migrated_database(), folder_of(tmp_path)
    (folder / "tokenizer.json").rename(held_back := tmp_path / "tokenizer.json")
    async with running_instance(data, url, embedder_model=folder) as cairn:
        agent = await (await cairn.org()).user("dev")
        memory = await agent.write("Automobiles park behind the warehouse.")
        await check_text_mode(cairn, agent, memory)
        held_back.rename(folder / "tokenizer.json")
        await cairn.embedded()
        (by_mean,) = await vectors(cairn)

    # With no model named it keeps the folder, whose new pooling makes it another model.
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    async with running_instance(data, url) as cairn:
        await cairn.embedded()
        (by_first,) = await vectors(cairn)
    assert by_first["embedding"] != by_mean["embedding"]
    specs = [(each["spec"]["name"], each["spec"]["pooling"]) for each in (by_mean, by_first)]
    assert specs == [(str(folder), "mean"), (str(folder), "cls")]

    async with model_server(holds="Automobiles") as server:
        server.answering.clear()
        settings = {"embedder": "openai", "openai_url": f"{server.url}/v1", "openai_api_key": API_KEY}
        async with running_instance(data, url, **settings) as cairn:
            await check_the_old_model_answers_until_the_new_one_is_complete(
                cairn, cairn.agent(agent.token), memory, server
            )
