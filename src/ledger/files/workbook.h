/*
 * workbook.h
 *	  Opens an XLSX workbook, and finds its sheets.
 */
#ifndef BATCHRECON_LEDGER_WORKBOOK_H
#define BATCHRECON_LEDGER_WORKBOOK_H

#include "nodes/pg_list.h"

#include "ledger/files/archive.h"
#include "ledger/files/sheet.h"

typedef struct Workbook Workbook;

/* A sheet as the workbook lists it, before it is loaded. */
typedef struct SheetTab SheetTab;

extern bool is_office_document(const Archive *archive);
extern Workbook *workbook_open(const Source *source);
extern List *workbook_visible_tabs(const Workbook *workbook);
extern List *workbook_named_tabs(const Workbook *workbook, List *names);
extern const Sheet *workbook_load_sheet(Workbook *workbook, SheetTab *tab);
extern void workbook_close(Workbook *workbook);
extern void sheet_error_context(void *sheet);

#endif
