/* Gathers OpenSSL's constant tables on pages of their own, for late_relocation.c. */
SECTIONS {
    .openssl_tables : ALIGN(CONSTANT(MAXPAGESIZE)) {
        HIDDEN(openssl_tables_begin = .);
        *libcrypto.a:*(.data.rel.ro .data.rel.ro.*)
        *libssl.a:*(.data.rel.ro .data.rel.ro.*)
        . = ALIGN(CONSTANT(MAXPAGESIZE));
        HIDDEN(openssl_tables_end = .);
    }
} INSERT BEFORE .data.rel.ro;
