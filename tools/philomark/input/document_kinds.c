#include "input/document_kinds.h"

static const pm_document_kind kinds[] = {
    {".pdf", NULL},
    {".docx", NULL},
    {".docm", NULL},
    {".xlsx", NULL},
    {".xlsm", NULL},
    {".parquet", NULL},
    {".html", &pm_text_format},
    {".htm", &pm_text_format},
    {".xhtml", &pm_text_format},
    {".eml", &pm_mail_format},
    {".mbox", &pm_mail_format},
    {".mht", &pm_mail_format},
    {".mhtml", &pm_mail_format},
};

const pm_document_kind *pm_document_kind_of(const char *path)
{
    pm_slice name = pm_unpacked_name(path);
    if (pm_slice_is(name, "mbox") || pm_has_suffix(name, "/mbox")) /* As Apple Mail exports it. */
        name = pm_slice_of(".mbox");
    for (size_t i = 0; i < PM_COUNT(kinds); i++)
        if (pm_has_suffix(name, kinds[i].suffix))
            return &kinds[i];
    return NULL;
}
