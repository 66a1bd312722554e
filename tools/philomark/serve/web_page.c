#include "serve/web_page.h"

#include "serve/web_files.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>

/* Copies `*html` up to a placeholder, which it must hold, and moves past that. */
static void copy_up_to(pm_buffer *out, pm_slice *html, const char *placeholder)
{
    const char *found = pm_slice_find(*html, placeholder);
    pm_buffer_put(out, pm_slice_between(html->data, found));
    *html = pm_slice_between(found + strlen(placeholder), pm_slice_end(*html));
}

static void write_page(pm_buffer *out, bool needs_token, size_t max_body)
{
    pm_slice html = pm_web_html;
    copy_up_to(out, &html, "{{style}}");
    pm_buffer_put(out, pm_web_style);
    copy_up_to(out, &html, "{{needs_token}}");
    pm_buffer_puts(out, needs_token ? "true" : "false");
    copy_up_to(out, &html, "{{max_body}}");
    pm_buffer_integer(out, max_body);
    copy_up_to(out, &html, "{{version}}");
    pm_buffer_puts(out, pm_version());
    copy_up_to(out, &html, "{{script}}");
    pm_buffer_put(out, pm_web_script);
    pm_buffer_put(out, html);
}

enum { BASE64_DIGEST_SIZE = (SHA256_DIGEST_LENGTH + 2) / 3 * 4 + 1 };

static bool hash_in_base64(pm_slice source, unsigned char out[BASE64_DIGEST_SIZE])
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    return SHA256(pm_bytes(source), source.size, digest) &&
           EVP_EncodeBlock(out, digest, sizeof digest) > 0;
}

/* The page may run its own style and script, and call its own server. It may do nothing else. */
static void add_policy(pm_http_reply *reply)
{
    unsigned char style[BASE64_DIGEST_SIZE], script[BASE64_DIGEST_SIZE];
    if (!hash_in_base64(pm_web_style, style) || !hash_in_base64(pm_web_script, script)) {
        reply->body.failed = true;
        return;
    }
    char policy[512];
    snprintf(policy, sizeof policy,
             "default-src 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'; "
             "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
             "require-trusted-types-for 'script'",
             style, script);
    pm_http_add_header(reply, "Content-Security-Policy", policy);
}

void pm_web_page_answer(bool needs_token, size_t max_body, pm_http_reply *reply)
{
    write_page(&reply->body, needs_token, max_body);
    pm_http_add_header(reply, "Content-Type", "text/html; charset=utf-8");
    add_policy(reply);
    pm_http_add_header(reply, "X-Content-Type-Options", "nosniff");
    pm_http_add_header(reply, "Cache-Control", "no-store");
    pm_http_add_header(reply, "Referrer-Policy", "no-referrer");
}
