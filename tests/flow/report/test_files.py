"""report.json, its schema and the bill of materials."""

import json

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from jsonschema import Draft202012Validator
from support.reports import FINDINGS, VIDEO, VIVADO, Page, report_of

from sonoflow.board.errors import SonoflowError
from sonoflow.flow.report.components import TOOLS
from sonoflow.flow.report.model import Component, Report

MAPPINGS = ("checks", "nodes", "versions", "history")  # whose keys are data


def keys_in(value):
    """Each object of a JSON value, with each of its keys."""
    if isinstance(value, list):
        yield from keys_in(value[0]) if value else ()
    elif isinstance(value, dict):
        for key in list(value):
            yield value, key
            is_data = key in MAPPINGS and (isinstance(value[key], dict) or key == "history")
            yield from () if is_data else keys_in(value[key])


def test_the_json_has_the_findings_under_their_documented_keys(tmp_path):
    Page(tmp_path, report_of())
    assert FINDINGS.items() <= json.loads((tmp_path / "report.json").read_text()).items()
    assert Report.read(tmp_path / "report.json") == report_of()


def test_any_missing_key_is_an_error_to_the_model_and_to_the_schema(tmp_path):
    Page(tmp_path, report_of(rtl={"video": VIDEO}, vivado=VIVADO))
    saved, schema = (json.loads((tmp_path / f"report{end}.json").read_text()) for end in ("", ".schema"))
    Draft202012Validator.check_schema(schema)
    validator, keys = Draft202012Validator(schema), list(keys_in(saved))
    validator.validate(saved)
    assert len(keys) > 200
    for holder, key in keys:
        value = holder.pop(key)
        assert not validator.is_valid(saved), key
        with pytest.raises(ValueError, match=key):
            Report.from_json(saved)
        holder[key] = value


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "report.json").write_text('{"format": 1')
    with pytest.raises(SonoflowError, match=r"report\.json is damaged"):
        Report.read(tmp_path / "report.json")


def test_the_bill_of_materials_is_valid_and_every_licence_is_one_of_spdx_s(tmp_path):
    tools = [
        Component(name=name, version="1", licence=licence, kind="application", role="tool", description=job)
        for name, (licence, _, job) in TOOLS.items()
    ]
    scans = Component(
        name="scans", version=None, licence="CC-BY-4.0", kind="data", role="training", description=""
    )
    Page(tmp_path, report_of(components=[*tools, scans]))
    text = (tmp_path / "sbom.cdx.json").read_text()
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    bom = json.loads(text)
    assert bom["metadata"]["component"]["version"] == FINDINGS["build_id"]
    assert [(each["name"], each["scope"]) for each in bom["components"]] == [("scans", "excluded")]
    licences = [each["licenses"][0] for each in bom["metadata"]["tools"]["components"]]
    assert len(licences) == len(TOOLS) and all(
        "expression" in each or "id" in each["license"] for each in licences
    )
