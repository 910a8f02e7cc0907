// SPDX-License-Identifier: MIT
/*
 * The first process of the guest: starts memcached, fills it, and checks every byte that it
 * returns. A value follows from its key and from how often it was replaced.
 *
 * Commands, one a line on standard input. The first two answer "guest: intact READS WRITES", or
 * "guest: corrupt ..." from the first wrong or missing value on.
 *   load        reads and replaces values, mostly those of a hot quarter
 *   verify      reads every value
 *   drop-write  leaves out one replacement, to show that verify can fail
 */
#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define SOCKET_PATH "/socket"
#define KEYS 24576U
#define VALUE_WORDS 448
#define KEYS_IN_A_READ 16U
#define READS_IN_A_LOAD 1024U
#define COLD_ONE_IN 10U

static FILE *requests, *replies;
static uint32_t versions[KEYS];
static unsigned int reads, writes;
static bool corrupt;

static uint64_t next_word(uint64_t word)
{
	return word * 6364136223846793005 + 1442695040888963407;
}

static unsigned int random_below(unsigned int limit)
{
	static uint64_t state;

	state = next_word(state);
	return (unsigned int)(state >> 33) % limit;
}

static void make_value(unsigned int key, uint64_t value[VALUE_WORDS])
{
	uint64_t word = (uint64_t)versions[key] << 32 | key;

	for (size_t i = 0; i < VALUE_WORDS; i++)
		value[i] = word = next_word(word);
}

/* -M: it must fail a write sooner than forget a value. */
static void start_memcached(void)
{
	static char buffers[2][1 << 16];
	const struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = SOCKET_PATH };
	int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	pid_t child = fork();

	if (server < 0 || child < 0)
		err(1, "cannot start memcached");
	if (!child) {
		execl("/memcached", "memcached", "-u", "root", "-s", SOCKET_PATH, "-m", "128", "-M",
		      "-t", "2", NULL);
		err(1, "/memcached");
	}
	while (connect(server, (const struct sockaddr *)&address, sizeof(address))) {
		if (waitpid(child, NULL, WNOHANG))
			errx(1, "memcached has ended");
		usleep(100000);
	}
	requests = fdopen(server, "w");
	replies = fdopen(server, "r");
	if (!requests || !replies)
		err(1, "fdopen");
	/* Waking the other vCPU is slow in the lab, so many values travel at once. */
	if (setvbuf(requests, buffers[0], _IOFBF, sizeof(buffers[0])) ||
	    setvbuf(replies, buffers[1], _IOFBF, sizeof(buffers[1])))
		err(1, "setvbuf");
}

static void receive_line(char *line, int size)
{
	if (!fgets(line, size, replies))
		errx(1, "memcached has closed the connection");
}

/* Asks for no reply: a write that failed shows as a wrong value. */
static void replace(unsigned int key)
{
	uint64_t value[VALUE_WORDS];

	versions[key]++;
	make_value(key, value);
	fprintf(requests, "set %u 0 0 %zu noreply\r\n", key, sizeof(value));
	fwrite(value, sizeof(value), 1, requests);
	fputs("\r\n", requests);
	writes++;
}

static void report_damage(unsigned int key, const char *what)
{
	if (!corrupt)
		printf("guest: damage: the value of %u is %s\n", key, what);
	corrupt = true;
}

/* memcached answers in the order of the keys, and leaves out those that it lacks. */
static void read_and_check(const unsigned int keys[KEYS_IN_A_READ])
{
	uint64_t value[VALUE_WORDS], expected[VALUE_WORDS];
	char line[128], header[128];

	fputs("get", requests);
	for (size_t i = 0; i < KEYS_IN_A_READ; i++)
		fprintf(requests, " %u", keys[i]);
	if (fputs("\r\n", requests) == EOF || fflush(requests))
		err(1, "cannot write to memcached");

	receive_line(line, sizeof(line));
	for (size_t i = 0; i < KEYS_IN_A_READ; i++, reads++) {
		snprintf(header, sizeof(header), "VALUE %u 0 %zu\r\n", keys[i], sizeof(value));
		if (strcmp(line, header) != 0) {
			report_damage(keys[i], "missing");
			continue;
		}
		make_value(keys[i], expected);
		if (fread(value, sizeof(value), 1, replies) != 1 ||
		    memcmp(value, expected, sizeof(value)) != 0)
			report_damage(keys[i], "wrong");
		/* The end of the value's line, and then the next header. */
		receive_line(line, sizeof(line));
		receive_line(line, sizeof(line));
	}
	if (strcmp(line, "END\r\n") != 0)
		errx(1, "memcached answered: %s", line);
}

static unsigned int pick_key(void)
{
	return random_below(random_below(COLD_ONE_IN) ? KEYS / 4 : KEYS);
}

static void load(void)
{
	unsigned int keys[KEYS_IN_A_READ];

	for (unsigned int round = 0; round < READS_IN_A_LOAD; round++) {
		replace(pick_key());
		for (size_t i = 0; i < KEYS_IN_A_READ; i++)
			keys[i] = pick_key();
		read_and_check(keys);
	}
}

static void verify(void)
{
	unsigned int keys[KEYS_IN_A_READ];

	for (unsigned int first = 0; first < KEYS; first += KEYS_IN_A_READ) {
		for (unsigned int i = 0; i < KEYS_IN_A_READ; i++)
			keys[i] = first + i;
		read_and_check(keys);
	}
}

static void run_and_answer(void (*command)(void))
{
	reads = writes = 0;
	command();
	printf("guest: %s %u %u\n", corrupt ? "corrupt" : "intact", reads, writes);
}

int main(void)
{
	char line[64];

	if (setvbuf(stdout, NULL, _IOLBF, 0))
		err(1, "setvbuf");
	start_memcached();
	for (unsigned int key = 0; key < KEYS; key++)
		replace(key);
	printf("guest: ready %zu\n", sizeof(uint64_t) * VALUE_WORDS * KEYS >> 20);

	while (fgets(line, sizeof(line), stdin)) {
		if (!strcmp(line, "load\n")) {
			run_and_answer(load);
		} else if (!strcmp(line, "verify\n")) {
			run_and_answer(verify);
		} else if (!strcmp(line, "drop-write\n")) {
			versions[random_below(KEYS)]++;
			puts("guest: dropped");
		} else {
			printf("guest: unknown command %s", line);
		}
	}
	return 0;
}
