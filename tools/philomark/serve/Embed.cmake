# Writes NAME.c, which defines the pm_slice NAME as the bytes of FILES.

set(bytes "")
foreach(file IN LISTS FILES)
  file(READ "${file}" hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," listed "${hex}")
  string(APPEND bytes "${listed}\n")
endforeach()

file(WRITE ${NAME}.c "#include \"serve/web_files.h\"
static const unsigned char bytes[] = {
${bytes}};
const pm_slice ${NAME} = {(const char *)bytes, sizeof bytes};
")
