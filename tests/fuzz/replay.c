/* Runs a fuzz target on the files named, for builds without libFuzzer. */
#include "fuzz.h"

#include <sys/stat.h>

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        struct stat about;
        REQUIRE(file && fstat(fileno(file), &about) == 0);
        const size_t size = (size_t)about.st_size;
        uint8_t *data = malloc(size ? size : 1);
        REQUIRE(data && fread(data, 1, size, file) == size);
        fclose(file);
        LLVMFuzzerTestOneInput(data, size);
        free(data);
    }
    return 0;
}
