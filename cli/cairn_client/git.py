from cairn_cli.git import *  # noqa: F403
from cairn_client.files import repository_of as repository_of
