"""Merges the metrics of a replica's processes into one scrape."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import prometheus_client as prometheus
from prometheus_client.parser import text_string_to_metric_families

# Any other gauge says the same in every process, or is the first one's to report.
_SUMMED_GAUGES = ("cairn_db_pool", "process_resident_memory_bytes", "process_virtual_memory_bytes", "process_open_fds")


@dataclass
class _Families:
    families: Iterable[prometheus.Metric]

    def collect(self) -> Iterable[prometheus.Metric]:
        return self.families


def merged(scrapes: Sequence[bytes]) -> bytes:
    families: dict[str, prometheus.Metric] = {}
    for scrape in scrapes:
        for family in text_string_to_metric_families(scrape.decode()):
            known = families.setdefault(family.name, family)
            if known is not family and (family.type != "gauge" or family.name in _SUMMED_GAUGES):
                samples = {(sample.name, *sorted(sample.labels.items())): sample for sample in known.samples}
                for sample in family.samples:
                    earlier = samples.get(key := (sample.name, *sorted(sample.labels.items())))
                    samples[key] = sample._replace(value=sample.value + earlier.value) if earlier else sample
                known.samples = list(samples.values())
    return prometheus.generate_latest(_Families(families.values()))
