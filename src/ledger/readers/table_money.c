/*
 * table_money.c
 *	  Reads the amount, fee and net of a table's row, with their signs and currencies.
 */
#include "postgres.h"

#include "ledger/readers/table_money.h"

/* A sum of money with its sign, which is -1, 0 or 1.  Its value is NULL if all cells are blank. */
typedef struct Money
{
	Numeric value;
	int sign;
	bool sign_is_stated; /* by a minus, a flag or a column of debits */
} Money;

static int
written_sign(const WrittenAmount *amount, bool negative)
{
	for (int i = 0; i < amount->ndigits; i++)
		if (amount->digits[i] != '0')
			return negative ? -1 : 1;
	return 0;
}

static void
add_term(Money *sum, const WrittenAmount *amount, bool negative)
{
	Numeric term = amount_value(amount, negative);
	int sign = written_sign(amount, negative);

	sum->value = sum->value ? amount_sum(sum->value, term) : term;
	if (sum->sign == 0)
		sum->sign = sign;
	else if (sum->sign == -sign)
		sum->sign = amount_sign(sum->value);
}

static Money
negated(Money money)
{
	if (money.sign != 0)
		money.value = amount_negated(money.value);
	money.sign = -money.sign;
	return money;
}

static Money
with_sign(Money money, int sign)
{
	return money.sign == -sign ? negated(money) : money;
}

/* True for a debit.  A flag that is neither is an error if the row's sign depends on it. */
static bool
flag_says_debit(const MoneyField *field, const TableLine *row, Cell cell,
				const WrittenAmount *amount, Money *sum)
{
	Cell flag = field_cell(field->flag, &row->input);
	bool is_debit = is_one_of(flag.text, field->debit_flags);

	if (is_debit || is_one_of(flag.text, field->credit_flags))
	{
		if (amount->negative && !is_debit)
			refuse_cell(cell, "is negative, but flagged as a credit", NULL);
		sum->sign_is_stated = true;
		return is_debit;
	}
	if (row->rule->kind != ENTRY_OTHER && row->format->sign != SIGN_BY_KIND &&
		written_sign(amount, false) != 0)
		refuse_cell(flag, "is neither the format's flag for a credit nor that for a debit",
					"\"credit\" and \"debit\" each take a list of flags.");
	return amount->negative;
}

/* Some files write debits with a minus, some without.  One that does both means something else. */
static void
check_debit_style(DebitStyle *seen, Cell cell, const WrittenAmount *amount)
{
	DebitStyle style = amount->negative ? DEBITS_WITH_MINUS : DEBITS_WITHOUT_MINUS;

	if (written_sign(amount, false) == 0)
		return;
	if (*seen != DEBITS_UNSEEN && *seen != style)
		refuse_cell(cell, "has another sign than the debits before it", NULL);
	*seen = style;
}

/* The field's terms less its debit: so a credit is positive. */
static Money
read_field(MoneyReader *money, const TableLine *row, const MoneyField *field, const char *currency,
		   DebitStyle *debits)
{
	Money sum = {NULL};
	WrittenAmount amount;
	ListCell *item;
	Cell cell;

	foreach (item, field->terms)
	{
		cell = field_cell(lfirst(item), &row->input);
		if (is_blank_number(cell.text))
			continue;
		number_read(&money->numbers, row, cell, currency, &amount);
		sum.sign_is_stated |= amount.negative;
		add_term(&sum, &amount,
				 field->flag ? flag_says_debit(field, row, cell, &amount, &sum) : amount.negative);
	}
	if (field->debit && !is_blank_number((cell = field_cell(field->debit, &row->input)).text))
	{
		number_read(&money->numbers, row, cell, currency, &amount);
		check_debit_style(debits, cell, &amount);
		add_term(&sum, &amount, true);
		sum.sign_is_stated = true;
	}
	return field->negate ? negated(sum) : sum;
}

static bool
is_blank_field(const MoneyField *field, const TableLine *row)
{
	ListCell *item;

	if (field == NULL)
		return true;
	foreach (item, field->terms)
		if (!is_blank_number(field_text(lfirst(item), &row->input)))
			return false;
	return is_blank_number(field_text(field->debit, &row->input));
}

static Cell
first_cell(const MoneyField *field, const TableLine *row)
{
	return field_cell(linitial(field->terms), &row->input);
}

/* The sign that the rule gives an amount under "sign": "by_kind"; 0 if it gives none. */
static int
sign_by_kind(const TableLine *row)
{
	const KindRule *rule = row->rule;

	if (row->format->sign != SIGN_BY_KIND || rule->kind == ENTRY_OTHER)
		return 0;
	if (rule->effect == RULE_REVERSAL)
		return 1;
	if (rule->effect != RULE_KIND)
		return 0;
	return rule->kind == ENTRY_PAYMENT || rule->kind == ENTRY_REFUND_RETURN ? 1 : -1;
}

/* Does the format turn this row's sign round?  Fees and payouts keep theirs, as money moves. */
static bool
is_negated(const TableLine *row)
{
	return row->format->negate && row->rule->kind != ENTRY_FEE && row->rule->kind != ENTRY_PAYOUT;
}

/* Gives a value that has no sign the one that the file would have written for its kind. */
static Money
signed_by_kind(const TableLine *row, Money value)
{
	int sign = sign_by_kind(row);

	if (sign == 0 || value.sign_is_stated)
		return value;
	return with_sign(value, is_negated(row) ? -sign : sign);
}

/* The amount as the file signs it; no value if it is blank, which only fees and the like may be. */
static Money
read_amount(MoneyReader *money, const TableLine *row)
{
	const Format *format = row->format;
	Money amount = {NULL};

	if (!kind_is_movement(row->rule->kind) && is_blank_field(format->amount, row))
		return amount;

	currency_read(field_cell(format->currency, &row->input), money->currency);
	amount = read_field(money, row, format->amount, money->currency, &money->amount_debits);
	if (amount.value == NULL)
		refuse_cell(first_cell(format->amount, row), "is not an amount", NULL);
	if (sign_by_kind(row) != 0 && amount.sign_is_stated && format->amount->flag == NULL)
		refuse_cell(first_cell(format->amount, row),
					"has a sign, though the format says that the kind gives it",
					"Check \"sign\" in the format.");
	return signed_by_kind(row, amount);
}

/* A fee with net = amount + fee is written as a debit, where the format expects a cost. */
static void
check_fee_sign(const TableLine *row, Money amount, Money fee, Money net)
{
	if (fee.sign < 0 && amount.sign > 0 && net.value &&
		amount_compare(amount_sum(amount.value, fee.value), net.value) == 0)
		refuse_cell(
			first_cell(row->format->fee, row), "is a cost, but negative",
			"If the file writes fees so, use \"fee\": {\"column\": ..., \"negate\": true}.");
}

static void
read_fee_and_net(MoneyReader *money, const TableLine *row, Money amount, Entry *entry)
{
	const Format *format = row->format;
	Money fee = {NULL};
	Money net = {NULL};
	Cell currency;

	if (is_blank_field(format->net, row) && is_blank_field(format->fee, row))
		return;
	currency =
		field_cell(format->net_currency ? format->net_currency : format->currency, &row->input);
	if (currency.text.length == 0)
		currency = field_cell(format->currency, &row->input);
	currency_read(currency, money->net_currency);

	if (format->fee)
		fee = read_field(money, row, format->fee, money->net_currency, &money->fee_debits);
	if (format->fee && (format->fee->debit || format->fee->flag))
		fee = negated(fee);
	if (format->net)
		net = signed_by_kind(
			row, read_field(money, row, format->net, money->net_currency, &money->net_debits));
	check_fee_sign(row, amount, fee, net);

	entry->fee = fee.value;
	entry->net = net.value;
	entry->net_currency = money->net_currency;
}

/*
 * A fee or a payout may state only its net, as Adyen's do.  Any other row with no
 * amount is kept as zero, in the currency of the row before if it has none.
 */
static Money
amount_by_net(MoneyReader *money, const TableLine *row, const Entry *entry)
{
	Money amount = {int64_to_numeric(0)};
	Cell currency = field_cell(row->format->currency, &row->input);

	if (entry->net || entry->fee)
		strlcpy(money->currency, entry->net_currency, CURRENCY_SIZE);
	else if (money->currency[0] == '\0' && currency.text.length > 0)
		currency_read(currency, money->currency);
	else if (money->currency[0] == '\0')
		strlcpy(money->currency, "XXX", CURRENCY_SIZE);

	if (entry->net && row->rule->kind != ENTRY_OTHER)
	{
		amount.value = entry->fee ? amount_sum(entry->net, entry->fee) : entry->net;
		amount.sign = amount_sign(amount.value);
	}
	return amount;
}

/* If the partner converted the payment, puts its own amount and currency in place of the booked. */
static Money
original_amount(MoneyReader *money, const TableLine *row, Money booked, Entry *entry)
{
	Cell currency = field_cell(row->format->original_currency, &row->input);
	Cell cell;
	WrittenAmount written;

	if (currency.text.length == 0 || span_is(currency.text, money->currency))
		return booked;
	cell = field_cell(row->format->original_amount, &row->input);
	if (is_blank_number(cell.text))
		return booked;

	currency_read(currency, money->original_currency);
	number_read(&money->numbers, row, cell, money->original_currency, &written);
	entry->currency = money->original_currency;
	booked.value = amount_value(&written, booked.sign != 0 ? booked.sign < 0 : written.negative);
	booked.sign = amount_sign(booked.value);
	return booked;
}

/* Sets the entry's kind too, and the row's, since a rule may leave that to the sign. */
void
money_read(MoneyReader *money, TableLine *row, Entry *entry)
{
	Money amount = read_amount(money, row);
	bool negative = is_negated(row) ? amount.sign > 0 : amount.sign < 0;

	entry->kind = row->input.kind = kind_by_rule(row->rule, negative);
	entry->currency = money->currency;
	read_fee_and_net(money, row, amount, entry);
	if (amount.value == NULL || (amount.sign == 0 && entry->net &&
								 (entry->kind == ENTRY_FEE || entry->kind == ENTRY_PAYOUT)))
		amount = amount_by_net(money, row, entry);

	money->booked = amount.value;
	money->saw_debit |= amount.sign < 0;
	money->saw_payment |= amount.sign != 0 && entry->kind == ENTRY_PAYMENT;
	if (amount.sign != 0 && entry->kind == ENTRY_REFUND && money->first_refund_line == 0)
		money->first_refund_line = entry->line;

	if (row->format->original_amount && kind_is_movement(entry->kind))
		amount = original_amount(money, row, amount, entry);
	entry->amount = is_negated(row) ? negated(amount).value : amount.value;
}

/*
 * After the last row.  Under "negate" a refund is rightly a credit, so only
 * payments that are credits too show that the file has no signs.
 */
void
money_check_signs(const MoneyReader *money, const Format *format)
{
	if (format->sign == SIGN_UNSTATED && money->first_refund_line > 0 && !money->saw_debit &&
		(!format->negate || money->saw_payment))
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("line %d: the file has a refund, but no negative amount, and no \"sign\" "
					   "says how to read it",
					   money->first_refund_line),
				errhint("If its amounts have no sign, add \"sign\": \"by_kind\" to the format. If "
						"they are right as they stand, add \"sign\": \"as_written\"."));
}
