/*
 * table_number.c
 *	  Reads a table's cell as a number or as a currency.
 *
 * A table has one decimal mark.  Unless the format gives it, the first amount
 * that can be read only one way settles it.  If an amount comes first that can
 * be read both ways, a second scan looks ahead for such a one.  A workbook's
 * number cells have no part in this: only those that hold text have a mark.
 */
#include "postgres.h"

#include "common/currency.h"
#include "ledger/readers/table_number.h"
#include "ledger/values/locale_data.h"

/* Is it empty, or one of the dashes that stand for "nothing" in a column of amounts? */
bool
is_blank_number(Span text)
{
	return text.length == 0 || (!is_digit(text.data[text.length - 1]) &&
								(span_is(text, "-") || span_is(text, "\u2013")));
}

/* The only decimal mark under which the cell is an amount; 0 if both or neither will do. */
static char
evident_mark(Cell cell)
{
	WrittenAmount amount;
	bool point = parse_amount_with_unit(cell.text, '.', &amount);
	bool comma = parse_amount_with_unit(cell.text, ',', &amount);

	if (point == comma || cell.type == CELL_NUMBER || cell.type == CELL_ROUNDED)
		return '\0';
	return point ? '.' : ',';
}

static char
evident_mark_of_money(const MoneyField *money, const TableLine *row)
{
	char mark = '\0';

	if (money == NULL)
		return mark;
	for (int i = 0; !mark && i < list_length(money->terms); i++)
		mark = evident_mark(field_cell(list_nth(money->terms, i), &row->input));
	if (!mark && money->debit)
		mark = evident_mark(field_cell(money->debit, &row->input));
	return mark;
}

static bool
look_for_mark(void *arg, TableLine *row)
{
	const MoneyField *fields[] = {row->format->amount, row->format->fee, row->format->net};
	char *mark = arg;

	for (int i = 0; row->role == LINE_ROW && !*mark && i < lengthof(fields); i++)
		*mark = evident_mark_of_money(fields[i], row);
	return !*mark;
}

static void
settle_mark(NumberReader *numbers, const TableLine *row, Cell cell)
{
	numbers->decimal_mark = evident_mark(cell);
	if (!numbers->decimal_mark)
		rows_scan(row->format, row->layout, look_for_mark, &numbers->decimal_mark);
	if (!numbers->decimal_mark)
		refuse_cell(cell, "can be read with either decimal_mark, and no other amount tells which",
					"Add \"decimal_mark\": \".\" or \"decimal_mark\": \",\" to the format.");
}

static bool
parse_number(NumberReader *numbers, const TableLine *row, Cell cell, WrittenAmount *amount)
{
	bool valid;

	if (cell.type == CELL_NUMBER)
		return parse_amount_with_unit(cell.text, '.', amount);
	if (numbers->decimal_mark)
		return parse_amount_with_unit(cell.text, numbers->decimal_mark, amount);

	valid = parse_amount_with_unit(cell.text, '.', amount);
	if (valid ? !amount->uses_marks : !evident_mark(cell))
		return valid;
	settle_mark(numbers, row, cell);
	return parse_amount_with_unit(cell.text, numbers->decimal_mark, amount);
}

static _Noreturn void
refuse_number(const NumberReader *numbers, const Format *format, Cell cell)
{
	if (evident_mark(cell))
		refuse_cell(
			cell,
			psprintf("is not an amount where the decimal mark is \"%c\"", numbers->decimal_mark),
			format->decimal_mark ? "Check \"decimal_mark\" in the format."
								 : "Other amounts in the file have that mark.");
	refuse_cell(cell, "is not an amount",
				has_digit(cell.text) && cell.type != CELL_DATE
					? "To cut an amount out of a longer text, give its field a \"pattern\"."
					: NULL);
}

/* A spreadsheet writes 1234.50 as 1.23E+03.  Nothing is lost if the digits reach the minor unit. */
static void
check_digits_are_whole(const Format *format, Cell cell, const char *currency,
					   const WrittenAmount *amount)
{
	int needed = format->implied_decimals != 0 ? 0 : currency_exponent(currency);

	if (needed == NO_EXPONENT || amount->scale < needed)
		refuse_cell(cell, "is an amount with an exponent, and may have been rounded",
					"Import the file as the partner sent it, not as a spreadsheet saved it.");
}

static int
implied_decimals(NumberReader *numbers, const Format *format, Cell cell, const char *currency)
{
	if (format->implied_decimals != DECIMALS_BY_CURRENCY)
		return format->implied_decimals;
	if (strcmp(currency, numbers->currency) != 0)
	{
		strlcpy(numbers->currency, currency, CURRENCY_SIZE);
		numbers->exponent = currency_exponent(currency);
	}
	if (numbers->exponent == NO_EXPONENT)
		refuse_cell(cell, psprintf("is in %s, whose decimals ISO 4217 does not give", currency),
					"Give \"implied_decimals\" in the format as a number.");
	return numbers->exponent;
}

/* Reads an amount in this currency, with any implied decimals. */
void
number_read(NumberReader *numbers, const TableLine *row, Cell cell, const char *currency,
			WrittenAmount *amount)
{
	if (cell.type == CELL_ROUNDED)
		refuse_cell(cell, "has more digits than a workbook keeps, and may have been rounded",
					"Ask the partner for CSV.");
	if (!parse_number(numbers, row, cell, amount))
	{
		if (!parse_scientific(cell.text, amount))
			refuse_number(numbers, row->format, cell);
		check_digits_are_whole(row->format, cell, currency, amount);
	}
	if (amount->unit.length > 0 && !currency_is_called(currency, amount->unit))
		refuse_cell(cell, psprintf("is not in the row's currency, %s", currency),
					"If the text beside the number means something else, give its field a "
					"\"pattern\" or \"replace\".");
	if (row->format->implied_decimals != 0 && amount->scale > 0)
		refuse_cell(cell, "has decimals, though the format says that they are implied",
					"Check \"implied_decimals\" in the format.");
	amount->scale += implied_decimals(numbers, row->format, cell, currency);
}

/* "Euro" could be a code, but is written as a name. */
static bool
is_capitalised_word(Span text)
{
	return text.length > MIN_CURRENCY_LETTERS && text.data[0] != ascii_lower(text.data[0]) &&
		   text.data[1] == ascii_lower(text.data[1]);
}

/* Takes a code, or a sign or name that only one currency has.  Writes the code in capitals. */
void
currency_read(Cell cell, char *code)
{
	Span text = cell.text;
	bool is_code;
	const char *named;

	skip_text_marker(&text);
	is_code = currency_parse(text, code);
	if (is_code && !is_capitalised_word(text))
		return;

	named = text.length > 0 ? currency_called(text) : NULL;
	if (named)
		strlcpy(code, named, CURRENCY_SIZE);
	else if (!is_code)
		refuse_cell(cell, "is not a currency code",
					text.length > 0 ? "Give \"currency\" in the format a \"map\" from it to a code."
									: "If the file has none, give it in the format: \"currency\": "
									  "{\"value\": \"EUR\"}.");
}
