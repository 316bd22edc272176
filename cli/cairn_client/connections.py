from cairn_client.configuration import find_scope as find_scope
