target_sources(philomark_host PRIVATE config.c json.c keys.c reader.c table.c yaml.c)
