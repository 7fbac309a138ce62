"""The report's components as a CycloneDX bill of materials."""

from cyclonedx.contrib.license.factories import LicenseFactory
from cyclonedx.model import HashAlgorithm, HashType, Property
from cyclonedx.model import component as cyclonedx
from cyclonedx.model.bom import Bom, BomMetaData
from cyclonedx.model.tool import ToolRepository
from cyclonedx.output.json import JsonV1Dot6
from packageurl import PackageURL

from sonoflow.flow.report.model import Component, Report
from sonoflow.flow.report.summary import NOT_A_MEDICAL_DEVICE, title


def bill_of_materials(report: Report) -> str:
    core = cyclonedx.Component(
        type=cyclonedx.ComponentType.FIRMWARE,
        bom_ref="core",
        name="sonoflow accelerator",
        version=report.build_id,
        description=f"{title(report)}. {NOT_A_MEDICAL_DEVICE}",
        properties=[Property(name="sonoflow:rtl_sha256", value=report.provenance.rtl_sha256)],
    )
    tools = [_converted(each) for each in report.components if each.role == "tool"]
    parts = [_converted(each) for each in report.components if each.role != "tool"]
    bom = Bom(metadata=BomMetaData(component=core, tools=ToolRepository(components=tools)), components=parts)
    bom.register_dependency(core, parts)
    return JsonV1Dot6(bom).output_as_string(indent=2) + "\n"


def _converted(component: Component) -> cyclonedx.Component:
    licence, sha256 = component.licence, component.sha256
    return cyclonedx.Component(
        type=cyclonedx.ComponentType(component.kind),
        bom_ref=f"{component.role}/{component.name}",
        name=component.name,
        version=component.version,
        description=component.description,
        scope=cyclonedx.ComponentScope.EXCLUDED if component.role == "training" else None,
        licenses=[LicenseFactory().make_from_string(licence)] if licence else [],
        hashes=[HashType(alg=HashAlgorithm.SHA_256, content=sha256)] if sha256 else [],
        purl=PackageURL.from_string(component.purl) if component.purl else None,
    )
