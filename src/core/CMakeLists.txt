target_sources(philomark_host PRIVATE status.c)
target_sources(philomark_host PRIVATE config.c config_json.c config_reader.c config_yaml.c files.c
               keys.c settings.c)
target_sources(philomark_host PRIVATE cpu.c)
