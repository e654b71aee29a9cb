/*
 * workbook.c
 *	  Opens an XLSX workbook, and finds its sheets.
 *
 * A workbook is a ZIP archive of XML parts (ECMA-376).  Its main part lists the
 * sheets, and its "relationships" say which parts hold them, the shared strings
 * and the styles.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "ledger/files/workbook.h"
#include "ledger/values/like.h"

#define MAX_SHEETS 1000
#define MAX_RELATIONSHIPS 10000
#define MAX_STYLES 100000
#define MAX_NAME_BYTES 1024

struct SheetTab
{
	Sheet sheet;
	char *relationship; /* its id */
	bool is_hidden;
	bool is_chart;
	int part; /* in the archive; NO_FILE until it is found */
};

struct Workbook
{
	Archive *archive;
	MemoryContext part_memory; /* for the reader of the part that is open */
	List *tabs;
	List *loaded_parts;
	int strings_part;
	int styles_part;
	SheetStore store;
};

static _Noreturn void
refuse_workbook(const char *problem)
{
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("the workbook is damaged"),
			errdetail("%s", problem));
}

static void
check_count(int count, int most, const char *what)
{
	if (count >= most)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a workbook may have at most %d %s", most, what));
}

static char *
attribute_string(Span attribute)
{
	if (attribute.length > MAX_NAME_BYTES)
		refuse_workbook("A name in it is too long.");
	return attribute.data ? span_string(attribute) : pstrdup("");
}

static bool
is_open_document(const Archive *archive)
{
	return archive_find(archive, "mimetype") != NO_FILE &&
		   archive_find(archive, "content.xml") != NO_FILE;
}

/* Is the archive one document, and no collection of files? */
bool
is_office_document(const Archive *archive)
{
	return archive_find(archive, "[Content_Types].xml") != NO_FILE ||
		   archive_find(archive, "xl/workbook.xml") != NO_FILE || is_open_document(archive);
}

/* Ends the reading of any other part. */
static XmlRequest
start_part(Workbook *workbook, int part)
{
	MemoryContextReset(workbook->part_memory);
	archive_start(workbook->archive, part);
	return (XmlRequest){.read = archive_read, .input = workbook->archive};
}

static XmlReader *
open_part(Workbook *workbook, int part, XmlRequest request)
{
	XmlRequest input = start_part(workbook, part);
	MemoryContext caller = MemoryContextSwitchTo(workbook->part_memory);
	XmlReader *reader;

	request.read = input.read;
	request.input = input.input;
	reader = xml_open(&request);
	MemoryContextSwitchTo(caller);
	return reader;
}

enum
{
	RELATIONSHIP_ID,
	RELATIONSHIP_TYPE,
	RELATIONSHIP_TARGET
};

/* Each opening event is one relationship.  NULL if the archive has no such part. */
static XmlReader *
open_relationships(Workbook *workbook, const char *path)
{
	static const XmlElement elements[] = {{0, "Relationship"}};
	int part = archive_find(workbook->archive, path);

	if (part == NO_FILE)
		return NULL;
	return open_part(workbook, part,
					 (XmlRequest){.elements = elements,
								  .nelements = lengthof(elements),
								  .attributes = {"Id", "Type", "Target"}});
}

/* The path in the archive of a relationship's target, which may be relative to a folder. */
static char *
target_path(const char *folder, Span target)
{
	int length = take(&target, "/") ? 0 : (int) strlen(folder);

	take(&target, "./");
	while (length > 0 && take(&target, "../"))
	{
		length--;
		while (length > 0 && folder[length - 1] != '/')
			length--;
	}
	return psprintf("%.*s%s", length, folder, attribute_string(target));
}

static int
target_part(const Workbook *workbook, const char *folder, Span target)
{
	return archive_find(workbook->archive, target_path(folder, target));
}

static char *
find_main_path(Workbook *workbook)
{
	XmlReader *reader = open_relationships(workbook, "_rels/.rels");
	const XmlEvent *event;

	while (reader && (event = xml_next(reader)) != NULL)
		if (event->opening && is_like(event->attributes[RELATIONSHIP_TYPE], "%/officeDocument"))
			return target_path("", event->attributes[RELATIONSHIP_TARGET]);
	return pstrdup("xl/workbook.xml");
}

static void
read_main_part(Workbook *workbook, int part)
{
	enum
	{
		WORKBOOK,
		PROPERTIES,
		SHEETS,
		SHEET
	};
	enum
	{
		NAME,
		STATE,
		ID,
		FROM_1904
	};
	static const XmlElement elements[] = {[WORKBOOK] = {0, "workbook"},
										  [PROPERTIES] = {WORKBOOK, "workbookPr"},
										  [SHEETS] = {WORKBOOK, "sheets"},
										  [SHEET] = {SHEETS, "sheet"}};
	XmlReader *reader = open_part(workbook, part,
								  (XmlRequest){.elements = elements,
											   .nelements = lengthof(elements),
											   .attributes = {"name", "state", "id", "date1904"}});
	const XmlEvent *event;

	while ((event = xml_next(reader)) != NULL)
	{
		const Span *attributes = event->attributes;
		SheetTab *tab;

		if (event->opening && event->element == PROPERTIES &&
			(span_is(attributes[FROM_1904], "1") || span_is(attributes[FROM_1904], "true")))
			workbook->store.day_zero = JULIAN_DAY_ZERO_1904;
		if (!event->opening || event->element != SHEET)
			continue;

		check_count(list_length(workbook->tabs), MAX_SHEETS, "sheets");
		tab = palloc(sizeof(SheetTab));
		*tab = (SheetTab){.sheet.name = span_of_string(attribute_string(attributes[NAME])),
						  .relationship = attribute_string(attributes[ID]),
						  .is_hidden = is_like(attributes[STATE], "%hidden"),
						  .part = NO_FILE};
		workbook->tabs = lappend(workbook->tabs, tab);
	}
}

static void
find_other_parts(Workbook *workbook, const char *main_path)
{
	const char *slash = strrchr(main_path, '/');
	const char *name = slash ? slash + 1 : main_path;
	char *folder = pnstrdup(main_path, name - main_path);
	XmlReader *reader = open_relationships(workbook, psprintf("%s_rels/%s.rels", folder, name));
	const XmlEvent *event;
	int count = 0;

	workbook->strings_part = target_part(workbook, folder, span_of_string("sharedStrings.xml"));
	workbook->styles_part = target_part(workbook, folder, span_of_string("styles.xml"));
	while (reader && (event = xml_next(reader)) != NULL)
	{
		const Span *attributes = event->attributes;
		ListCell *item;

		if (!event->opening)
			continue;
		check_count(count++, MAX_RELATIONSHIPS, "relationships");
		if (is_like(attributes[RELATIONSHIP_TYPE], "%/sharedStrings"))
			workbook->strings_part = target_part(workbook, folder, attributes[RELATIONSHIP_TARGET]);
		if (is_like(attributes[RELATIONSHIP_TYPE], "%/styles"))
			workbook->styles_part = target_part(workbook, folder, attributes[RELATIONSHIP_TARGET]);
		foreach (item, workbook->tabs)
		{
			SheetTab *tab = lfirst(item);

			if (!span_equal(attributes[RELATIONSHIP_ID], span_of_string(tab->relationship)))
				continue;
			tab->part = target_part(workbook, folder, attributes[RELATIONSHIP_TARGET]);
			tab->is_chart = is_like(attributes[RELATIONSHIP_TYPE], "%/chartsheet");
			break;
		}
	}
}

/* A cell names a style, and that names a number format: a built-in one, or one listed before. */
static void
read_styles(Workbook *workbook)
{
	enum
	{
		STYLE_SHEET,
		FORMATS,
		FORMAT,
		CELL_STYLES,
		CELL_STYLE
	};
	enum
	{
		FORMAT_ID,
		FORMAT_CODE
	};
	static const XmlElement elements[] = {[STYLE_SHEET] = {0, "styleSheet"},
										  [FORMATS] = {STYLE_SHEET, "numFmts"},
										  [FORMAT] = {FORMATS, "numFmt"},
										  [CELL_STYLES] = {STYLE_SHEET, "cellXfs"},
										  [CELL_STYLE] = {CELL_STYLES, "xf"}};
	XmlReader *reader = open_part(workbook, workbook->styles_part,
								  (XmlRequest){.elements = elements,
											   .nelements = lengthof(elements),
											   .attributes = {"numFmtId", "formatCode"}});
	SheetStore *store = &workbook->store;
	NumberStyle *formats =
		MemoryContextAlloc(workbook->part_memory, sizeof(NumberStyle) * MAX_STYLES);
	const XmlEvent *event;
	int id = 0; /* of the style that is open.  One without the attribute has no opening event. */

	for (int i = 0; i < MAX_STYLES; i++)
		formats[i] = built_in_number_style(i);
	store->styles = palloc(sizeof(NumberStyle) * MAX_STYLES);
	while ((event = xml_next(reader)) != NULL)
	{
		if (event->opening)
		{
			id = Max(whole_number(event->attributes[FORMAT_ID]), 0);
			check_count(id, MAX_STYLES, "number formats");
			if (event->element == FORMAT)
				formats[id] = custom_number_style(event->attributes[FORMAT_CODE]);
			continue;
		}
		if (event->element == CELL_STYLE)
		{
			check_count(store->nstyles, MAX_STYLES, "styles");
			store->styles[store->nstyles++] = formats[id];
		}
		id = 0;
	}
}

static _Noreturn void
refuse_other_document(const char *what)
{
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("the file is %s", what),
			errhint("Save it as .xlsx or as CSV."));
}

static void
name_part(void *arg)
{
	errcontext("the workbook's %s", *(const char **) arg);
}

static void
read_shared_parts(Workbook *workbook)
{
	const char *part_name = "list of sheets";
	ErrorContextCallback context = {error_context_stack, name_part, &part_name};
	char *main_path;
	int main_part;

	error_context_stack = &context;
	main_path = find_main_path(workbook);
	main_part = archive_find(workbook->archive, main_path);
	if (is_like(span_of_string(main_path), "%.bin"))
		refuse_other_document("a binary .xlsb workbook");
	if (main_part != NO_FILE)
		read_main_part(workbook, main_part);
	if (workbook->tabs == NIL)
		refuse_other_document("an Office document with no sheets");
	find_other_parts(workbook, main_path);

	part_name = "styles";
	if (workbook->styles_part != NO_FILE)
		read_styles(workbook);
	part_name = "shared strings";
	if (workbook->strings_part != NO_FILE)
		sheet_store_load_strings(&workbook->store, start_part(workbook, workbook->strings_part));
	error_context_stack = context.previous;
}

/* NULL if the source is no ZIP archive.  It lasts as long as the current memory context. */
Workbook *
workbook_open(const Source *source)
{
	Archive *archive = archive_open(source);
	Workbook *workbook;

	if (archive == NULL)
		return NULL;
	if (is_open_document(archive))
		refuse_other_document("an OpenDocument file, such as .ods");

	workbook = palloc0(sizeof(Workbook));
	workbook->archive = archive;
	workbook->part_memory =
		AllocSetContextCreate(CurrentMemoryContext, "workbook part", ALLOCSET_DEFAULT_SIZES);
	workbook->store = sheet_store_begin(source->size);
	read_shared_parts(workbook);
	return workbook;
}

List *
workbook_visible_tabs(const Workbook *workbook)
{
	List *tabs = NIL;
	ListCell *item;

	foreach (item, workbook->tabs)
	{
		SheetTab *tab = lfirst(item);

		if (!tab->is_hidden && !tab->is_chart)
			tabs = lappend(tabs, tab);
	}
	return tabs;
}

static SheetTab *
find_tab(const Workbook *workbook, const char *name)
{
	int number = whole_number(span_of_string(name));
	StringInfoData names;
	ListCell *item;

	initStringInfo(&names);
	foreach (item, workbook->tabs)
	{
		SheetTab *tab = lfirst(item);

		if (span_is(tab->sheet.name, name))
			return tab;
		if (names.len < MAX_NAME_BYTES)
			appendStringInfo(&names, "%s\"%s\"", names.len ? ", " : "", shown(tab->sheet.name));
	}
	if (number >= 1 && number <= list_length(workbook->tabs))
		return list_nth(workbook->tabs, number - 1);
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("the workbook has no sheet \"%s\"", shown(span_of_string(name))),
			errdetail("Its sheets are %s.", names.data));
}

/* Each name is a sheet's, or else its number from 1.  A sheet that is named twice comes once. */
List *
workbook_named_tabs(const Workbook *workbook, List *names)
{
	List *tabs = NIL;
	ListCell *item;

	foreach (item, names)
		tabs = list_append_unique_ptr(tabs, find_tab(workbook, lfirst(item)));
	return tabs;
}

void
sheet_error_context(void *sheet)
{
	errcontext("sheet \"%s\"", shown(((const Sheet *) sheet)->name));
}

const Sheet *
workbook_load_sheet(Workbook *workbook, SheetTab *tab)
{
	ErrorContextCallback context = {error_context_stack, sheet_error_context, &tab->sheet};
	XmlRequest input;
	MemoryContext caller;

	error_context_stack = &context;
	if (tab->part == NO_FILE || list_member_int(workbook->loaded_parts, tab->part))
		refuse_workbook("It lists a sheet that it does not hold, or lists one twice.");
	workbook->loaded_parts = lappend_int(workbook->loaded_parts, tab->part);
	input = start_part(workbook, tab->part);
	caller = MemoryContextSwitchTo(workbook->part_memory);
	sheet_load(&tab->sheet, &workbook->store, input);
	MemoryContextSwitchTo(caller);
	error_context_stack = context.previous;
	return &tab->sheet;
}

/* Frees its temporary files.  After an error, the abort does it. */
void
workbook_close(Workbook *workbook)
{
	sheet_store_end(&workbook->store);
}
