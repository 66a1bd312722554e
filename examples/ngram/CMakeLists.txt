add_executable(philomark-ngram main.c model.c)
target_link_libraries(philomark-ngram PRIVATE philomark::philomark philomark::philomark_text m)
