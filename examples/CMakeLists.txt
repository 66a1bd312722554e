add_subdirectory(ngram)
