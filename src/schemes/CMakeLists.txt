target_sources(philomark_host PRIVATE gumbel/tail.c)
