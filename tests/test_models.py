"""Local models: which files are read, how they pool, and which one an install runs."""

import json
from dataclasses import fields

import pytest

from cairn_common.errors import Unavailable
from cairn_embedder import rules
from cairn_embedder.models.files import model_file
from cairn_embedder.models.local import LocalEncoder
from cairn_embedder.models.networks import network_file
from cairn_embedder.models.pooling import pooling_of
from cairn_embedder.settings import ModelSettings
from tests.support.clients import eventually
from tests.support.instance import running_instance

CACHE = ModelSettings().cache_dir


def folder_of(tmp_path, **texts):
    """MiniLM's files, and the JSON files given."""
    folder = tmp_path / "model"
    (folder / "1_Pooling").mkdir(parents=True)
    (folder / "tokenizer.json").symlink_to(model_file(rules.MINILM, ["tokenizer.json"]))
    (folder / "model.onnx").symlink_to(model_file(rules.MINILM, ["onnx/model_quantized.onnx"]))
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


async def test_pooling_is_part_of_a_models_identity_and_an_install_keeps_its_model(tmp_path, new_database):
    url, folder = new_database(), folder_of(tmp_path)

    async def vectors():
        return await cairn.sql("SELECT spec, embedding::text FROM vectors JOIN models ON id = model_id")

    async with running_instance(tmp_path / "data", url, embedder_model=folder) as cairn:
        agent = await (await cairn.org()).user("dev")
        memory = await agent.write("Automobiles park behind the warehouse.")
        await cairn.embedded()
        (by_mean,) = await vectors()

    (folder / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    async with running_instance(tmp_path / "data", url) as cairn:
        await cairn.embedded()
        (by_first,) = await vectors()
        assert by_first["embedding"] != by_mean["embedding"]
        agent = cairn.agent(agent.token)
        assert await eventually(lambda: agent.found("automobiles park", mode="vector")) == [memory["id"]]
        assert await cairn.sql("SELECT model_name(spec) AS name FROM models") == [{"name": str(folder)}]

    # Version 1 decodes these keys and no others, and would pool by the mean whatever it could load.
    assert by_first["spec"].keys() == {each.name for each in fields(rules.ModelSpec)} - {"pooling"}
    assert by_mean["spec"]["name"] == str(folder)
    with pytest.raises(Unavailable):
        LocalEncoder(by_first["spec"]["name"], CACHE, 256, "mean")
