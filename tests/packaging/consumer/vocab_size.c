/* Prints the size of a tokenizer's vocabulary. It calls into both libraries. */
#include <philomark/text.h>

#include <stdio.h>

int main(int argc, char **argv)
{
    pm_tokenizer *tokenizer = NULL;
    const pm_status status = pm_tokenizer_load(argv[argc - 1], &tokenizer, NULL);
    if (status == PM_OK)
        printf("%d\n", (int)pm_tokenizer_vocab_size(tokenizer));
    else
        fprintf(stderr, "%s\n", pm_status_string(status));
    pm_tokenizer_destroy(tokenizer);
    return status;
}
