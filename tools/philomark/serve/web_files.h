/* The files of web/, which the build compiles in. The scripts are joined into one. */
#ifndef PM_SERVE_WEB_FILES_H
#define PM_SERVE_WEB_FILES_H

#include "base/bytes.h"

extern const pm_slice pm_web_html, pm_web_style, pm_web_script;

#endif
