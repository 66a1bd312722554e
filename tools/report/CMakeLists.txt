pm_require(utf8proc libutf8proc libutf8proc-dev)

add_library(philomark_report STATIC excerpt.c html.c page.c report.c)
target_link_libraries(philomark_report PUBLIC philomark_text_static PRIVATE PkgConfig::utf8proc m)
