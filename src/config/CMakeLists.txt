target_sources(philomark_host PRIVATE config.c json.c keys.c reader.c redact.c secret.c
               table.c variants.c yaml.c)
