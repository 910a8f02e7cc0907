// SPDX-License-Identifier: MIT
/* slat status: which KVM this host runs, and which of slat's gains apply to it. */
#include <stdio.h>
#include <string.h>

#include "arguments.h"
#include "commands.h"
#include "fail.h"
#include "host/kvm_module.h"
#include "results/words.h"

#define AS_STOCK "slat behaves as stock KVM does"

static const char usage[] =
	"Usage: slat status [--sysfs FOLDER]\n"
	"\n"
	"Says whether this host runs stock KVM or slat, and which of slat's gains apply to it.\n"
	"It only reads /sys, and needs no privileges.\n"
	"\n"
	"  --sysfs FOLDER   read this copy of a host's /sys instead\n";

struct host {
	enum kvm_module module;
	bool intel;
	bool amd;
	/* The MMU that slat replaces is the one in use. */
	bool tdp_mmu;
	bool nx_rule;
	bool pml;
	/* Unless a parameter has switched them off. */
	bool recovers;
	bool recovers_in_place;
	bool places_tables;
	bool scans;
	unsigned long nodes;
};

static void row(const char *name, const char *state, const char *remark)
{
	printf("  %-12s%s%s%s\n", name, state, *remark ? "; " : "", remark);
}

/* A kernel without NUMA has no such list. Others spell it as in 0-3,8. */
static unsigned long count_nodes(const char *sysfs)
{
	struct setting online = read_setting(sysfs, "devices/system/node/online");
	unsigned long nodes = 0;
	char *rest = online.text;

	for (char *range; (range = strsep(&rest, ","));) {
		unsigned long first = strtoul(range, &range, 10);
		unsigned long last = *range == '-' ? strtoul(range + 1, NULL, 10) : first;

		nodes += last > first ? last - first + 1 : 1;
	}
	return nodes;
}

/* Stock KVM lacks slat's own parameters, which are on by default. */
static bool is_off(const char *sysfs, const char *parameter)
{
	struct setting value = kvm_parameter(sysfs, parameter);

	return !strcmp(value.text, "N") || !strcmp(value.text, "0");
}

static struct host inspect(const char *sysfs)
{
	return (struct host){
		.module = kvm_module_loaded(sysfs),
		.intel = *kvm_parameter(sysfs, "kvm_intel.ept").text,
		.amd = *kvm_parameter(sysfs, "kvm_amd.npt").text,
		.tdp_mmu = setting_is_on(kvm_parameter(sysfs, "kvm.tdp_mmu")),
		.nx_rule = setting_is_on(kvm_parameter(sysfs, NX_RULE)),
		.recovers = !is_off(sysfs, NX_RATIO),
		.recovers_in_place = !is_off(sysfs, NX_IN_PLACE),
		.places_tables = !is_off(sysfs, NUMA_AWARE),
		.scans = kvm_has_dirty_bits(sysfs) && !kvm_uses_pml(sysfs) &&
			 !is_off(sysfs, LOG_SCAN),
		.pml = kvm_uses_pml(sysfs),
		.nodes = count_nodes(sysfs),
	};
}

static void print_paging(const char *sysfs, const struct host *host)
{
	const char *parameter = host->intel ? "kvm_intel.ept" : "kvm_amd.npt";
	bool on = setting_is_on(kvm_parameter(sysfs, parameter));

	if (host->intel)
		row("Paging", on ? "Intel EPT" : "shadow paging (kvm_intel.ept=N)", "");
	else
		row("Paging", on ? "AMD NPT" : "shadow paging (kvm_amd.npt=N)", "");
}

/* What the module found below this host, if that is known to keep dirty bits; or NULL. */
static const char *trusted_platform(struct setting runs_on)
{
	if (!strcmp(runs_on.text, "bare-metal"))
		return "on bare metal";
	if (!strcmp(runs_on.text, "kvm"))
		return "under KVM";
	if (!strcmp(runs_on.text, "qemu-tcg"))
		return "under QEMU's emulator";
	return NULL;
}

static struct words why_it_logs_so(const char *sysfs, const struct host *host)
{
	const struct setting runs_on = kvm_parameter(sysfs, RUNS_ON);
	const char *trusted = trusted_platform(runs_on);

	if (!kvm_has_dirty_bits(sysfs))
		return say("EPT has no dirty bits here");
	if (host->module == KVM_MODULE_STOCK)
		return say("slat scans by default only on bare metal, or under KVM or QEMU");
	if (*runs_on.text && !trusted)
		return say("%s this host's hypervisor is not known to keep dirty bits",
			   host->scans ? "forced by " LOG_SCAN "=Y, though" : "the default, as");
	if (trusted && host->scans)
		return say("the default %s", trusted);
	return say(LOG_SCAN "=%c", host->scans ? 'Y' : 'N');
}

static void print_kvm_features(const char *sysfs, const struct host *host)
{
	struct setting eager = kvm_parameter(sysfs, EAGER_SPLIT);
	const bool scanning = host->scans && host->module == KVM_MODULE_SLAT;

	print_paging(sysfs, host);
	row("NX rule", host->nx_rule ? "on: a fetch splits a huge page" : "off", "");
	if (*eager.text)
		row("Splitting", setting_is_on(eager) ? "eager, for logging" : "on faults",
		    scanning && !setting_is_on(eager) ? "also ahead of a writer that sweeps memory"
						      : "");
	row("PML", host->pml ? "on: hardware logs writes" : "none", host->pml ? AS_STOCK : "");
	if (host->tdp_mmu && !host->pml)
		row("Logging", scanning ? "scans dirty bits" : "write-protects",
		    why_it_logs_so(sysfs, host).text);
}

static void print_mglru(const char *sysfs)
{
	struct setting enabled = read_setting(sysfs, "kernel/mm/lru_gen/enabled");

	if (!*enabled.text)
		row("MGLRU", "not in this kernel", "");
	else
		row("MGLRU", strtoul(enabled.text, NULL, 16) & 1 ? "on" : "off", "");
}

static void print_numa(const struct host *host)
{
	char state[32];

	snprintf(state, sizeof(state), "%lu node%s", host->nodes, host->nodes == 1 ? "" : "s");
	row("NUMA", state, host->places_tables ? "" : NUMA_AWARE "=N");
}

static void gain(bool applies, const char *what)
{
	printf("  %-5s%s\n", applies ? "yes" : "no", what);
}

static void print_gains(const struct host *host)
{
	if (!host->intel && !host->amd) {
		puts("Load kvm_intel or kvm_amd to see which of slat's gains apply here.");
		return;
	}
	if (!host->tdp_mmu) {
		puts("None of slat's gains apply: it replaces the TDP MMU, which is off or absent.\n"
		     "That needs EPT or NPT, and kvm loaded with tdp_mmu=Y.");
		return;
	}
	puts(host->module == KVM_MODULE_SLAT ? "What slat gains here"
					     : "What slat would gain here");
	gain(host->scans, "logged writes take no fault; with a dirty ring, a sweep takes few");
	gain(true, "huge pages are merged back in place when dirty logging stops");
	gain(true, "a fault in a huge host page that is being logged fills a whole table");
	gain(host->nx_rule, "a fetch under the NX rule fills a whole table");
	gain(true, "splitting, protecting, unmapping and teardown are faster");
	gain(true, "long operations yield to waiting faults");
	gain(true, "the host ages a guest's pages without the MMU's lock");
	gain(host->nx_rule && host->recovers, "NX recovery runs beside faults");
	gain(host->nx_rule && host->recovers && host->recovers_in_place,
	     "NX recovery merges in place, and backs off from hot code");
	gain(host->nodes > 1 && host->places_tables, "tables lie on their memory's NUMA node");
	gain(true, "memory pressure frees idle tables, and no live ones");
}

static void print_status(const char *sysfs)
{
	static const char *const headlines[] = {
		[KVM_MODULE_NONE] = "KVM is not loaded on this host.",
		[KVM_MODULE_STOCK] = "This host runs stock KVM.",
		[KVM_MODULE_SLAT] = "This host runs KVM on slat.",
		[KVM_MODULE_SLAT_UNUSED] = "slat's kvm.ko is loaded, but slat is not in use.",
	};
	struct host host = inspect(sysfs);

	printf("%s\n\n", headlines[host.module]);
	if (host.intel || host.amd)
		print_kvm_features(sysfs, &host);
	print_mglru(sysfs);
	print_numa(&host);
	putchar('\n');
	print_gains(&host);
}

void status_command(int argc, char **argv)
{
	enum {
		OPTION_SYSFS = 256
	};
	static const struct option known[] = {
		{ "sysfs", required_argument, NULL, OPTION_SYSFS },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	const char *sysfs = SYSFS;

	for (int option; (option = next_option(argc, argv, ":h", known, "status")) != -1;) {
		if (option == 'h') {
			fputs(usage, stdout);
			return;
		}
		sysfs = parse_sysfs(optarg);
	}
	if (optind < argc)
		refuse("status takes no argument such as '%s'; see 'slat status --help'",
		       argv[optind]);
	print_status(sysfs);
}
