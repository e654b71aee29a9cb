/*
 * chart.c
 *	  Open differences at each of the last runs, as an SVG bar chart.
 */
#include "postgres.h"

#include "monitor/html.h"

#define LEFT 64
#define TOP 28
#define PLOT_HEIGHT 120
#define SLOT_WIDTH 30
#define BAR_WIDTH 22
#define LABEL_EVERY 3

/* The columns of a run. */
enum
{
	DAY,
	CARRIED,
	OPENED
};

static int64
count_of(Rows runs, uint64 run, int column)
{
	return DatumGetInt64(row_at(runs, run)[column].value);
}

static int64
open_at(Rows runs, uint64 run)
{
	return count_of(runs, run, CARRIED) + count_of(runs, run, OPENED);
}

/* However small beside the tallest, a difference shows. */
static int
height_of(int64 count, int64 most)
{
	return count == 0 ? 0 : (int) Max(count * PLOT_HEIGHT / most, 3);
}

static void
draw_run(StringInfo page, Rows runs, uint64 run, int64 most)
{
	int x = LEFT + (int) run * SLOT_WIDTH;
	int carried = height_of(count_of(runs, run, CARRIED), most);
	int opened = height_of(count_of(runs, run, OPENED), most);
	int bottom = TOP + PLOT_HEIGHT;
	char *day = value_string(row_at(runs, run)[DAY]);
	const char *bar = "<rect class='%s' x='%d' y='%d' width='%d' height='%d'/>";

	appendStringInfo(page, "<g><title>%s: " INT64_FORMAT " carried, " INT64_FORMAT " new</title>",
					 day, count_of(runs, run, CARRIED), count_of(runs, run, OPENED));
	if (carried + opened == 0)
		appendStringInfo(page, bar, "none", x, bottom - 3, BAR_WIDTH, 3);
	if (carried > 0)
		appendStringInfo(page, bar, "carried", x, bottom - carried, BAR_WIDTH, carried);
	if (opened > 0)
		appendStringInfo(page, bar, "new", x, bottom - carried - opened, BAR_WIDTH, opened);
	appendStringInfoString(page, "</g>\n");

	if ((runs.count - 1 - run) % LABEL_EVERY == 0)
		appendStringInfo(page, "<text x='%d' y='%d' text-anchor='middle'>%s</text>\n",
						 x + BAR_WIDTH / 2, bottom + 18, day);
}

/* The first of the runs that have all had open differences up to the last, or runs.count. */
static uint64
start_of_drift(Rows runs)
{
	uint64 run = runs.count;

	while (run > 0 && open_at(runs, run - 1) > 0)
		run--;
	return run;
}

static void
mark_drift(StringInfo page, Rows runs, uint64 run)
{
	int x = LEFT + (int) run * SLOT_WIDTH - (SLOT_WIDTH - BAR_WIDTH) / 2;
	bool on_the_right = run > CHART_RUNS / 2;

	appendStringInfo(
		page,
		"<path class='drift' d='M%d 4V%d'/>"
		"<text class='alarm' x='%d' y='15' text-anchor='%s'>%s %s</text>\n",
		x, TOP + PLOT_HEIGHT, x + (on_the_right ? -6 : 6), on_the_right ? "end" : "start",
		run == 0 && runs.count == CHART_RUNS ? "Drift began on or before" : "Drift began on",
		value_string(row_at(runs, run)[DAY]));
}

/* Takes the day as text, then the numbers carried and opened, oldest run first. */
void
html_chart(StringInfo page, Rows runs)
{
	int right = LEFT + CHART_RUNS * SLOT_WIDTH;
	uint64 drift = start_of_drift(runs);
	int64 most = 1;

	for (uint64 run = 0; run < runs.count; run++)
		most = Max(most, open_at(runs, run));

	appendStringInfo(page,
					 "<div class=scroll><svg viewBox='0 0 %d %d' role='img'"
					 " aria-label='Open differences at each run'>\n"
					 "<path class='axis' d='M%d %dH%dM%d %dH%d'/>"
					 "<text x='%d' y='%d' text-anchor='end'>0</text>"
					 "<text x='%d' y='%d' text-anchor='end'>",
					 right + SLOT_WIDTH, TOP + PLOT_HEIGHT + 26, LEFT - 4, TOP, right, LEFT - 4,
					 TOP + PLOT_HEIGHT, right, LEFT - 10, TOP + PLOT_HEIGHT, LEFT - 10, TOP + 4);
	html_number(page, psprintf(INT64_FORMAT, most));
	appendStringInfoString(page, "</text>\n");

	for (uint64 run = 0; run < runs.count; run++)
		draw_run(page, runs, run, most);
	if (drift < runs.count)
		mark_drift(page, runs, drift);
	appendStringInfoString(page, "</svg></div>\n<p class=note><i class=new></i> new"
								 " <i class=carried></i> carried <i class=none></i> none</p>\n");
}
