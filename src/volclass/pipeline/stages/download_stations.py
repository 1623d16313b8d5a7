"""Fetch the channels near a volcano from an FDSN station service."""

from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.pipeline.project import Project
from volclass.seismic.fdsn_queries import query_stations


def run(project: Project, name: str) -> None:
    asked, params = project.params.downloads.stations[name], project.params.catalogues[name]
    radius_km = params.subset.radius_km + params.nearest.max_distance_km
    stations = query_stations(asked.service, asked.network, params.subset.centre, radius_km)
    write_table(stations, project.set_dir(name, "fdsn") / "stations.csv")
    say(f"{name}: {stations['station'].nunique()} stations from {asked.service}.")
