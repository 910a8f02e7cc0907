# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced by the programs of slat-kvm-dkms: which KVM each installed kernel has, may have, and boots
# with. A RELEASE is what 'uname -r' prints. Like dpkg, this looks under $DPKG_ROOT, if that is set.

set -euo pipefail
shopt -s nullglob
export LC_ALL=C
PATH=$PATH:/usr/sbin:/sbin

root=${DPKG_ROOT-}
kvm_modules=(kvm kvm-amd kvm-intel)
declare -A folder_of=([slat]=updates/dkms [stock]=kernel/arch/x86/kvm)
# depmod prefers DKMS's modules unless this file exists. It is the only record of the choice.
stock_choice=$root/etc/depmod.d/slat-kvm.conf

say() {
	echo "slat-kvm: $*" >&2
}

installed_releases() {
	local folder

	for folder in "$root"/lib/modules/*/kernel; do
		basename "${folder%/*}"
	done | sort -V
}

# package_version NAME...: of the first whose files are all there. Prints nothing if none is.
package_version() {
	local state version

	while read -r state version; do
		[[ $state != @(not-installed|config-files|half-installed) ]] || continue
		echo "$version"
		return
	done < <(dpkg-query -W -f '${db:Status-Status} ${Version}\n' "$@" 2>/dev/null)
}

kernel_version() {
	package_version "linux-image-$1" "linux-image-$1-unsigned"
}

# series_of_release RELEASE: such as 6.12. Fails if slat does not serve it.
series_of_release() {
	[[ $1 =~ ^(6\.12|7\.3)[-.+] ]] && echo "${BASH_REMATCH[1]}"
}

# obstacle RELEASE: prints why slat cannot be built for that kernel now, or nothing if it can.
# One RELEASE can have several of Debian's versions, so only those are compared.
obstacle() {
	local series source_package kernel source headers

	if ! series=$(series_of_release "$1"); then
		echo "slat is only for Linux 6.12 and 7.3"
		return
	fi
	source_package=linux-source-$series
	kernel=$(kernel_version "$1")
	source=$(package_version "$source_package")
	headers=$(package_version "linux-headers-$1")
	if [[ ! $1 =~ ^[^-]+(-[0-9]+)?(-cloud)?-amd64$ || ! $kernel ]]; then
		echo "slat is only for Debian's amd64 and cloud-amd64 kernels"
	elif [[ ! $source || ! -f $root/usr/src/$source_package.tar.xz ]]; then
		echo "its source is missing: install $source_package $kernel"
	elif [[ $source != "$kernel" ]]; then
		echo "it is version $kernel, but $source_package is $source"
	elif [[ ! $headers ]]; then
		echo "its headers are missing: install linux-headers-$1"
	elif [[ $headers != "$kernel" ]]; then
		echo "it is version $kernel, but its headers are $headers"
	fi
}

# module_file RELEASE slat|stock MODULE: fails if there is none.
module_file() {
	local file

	for file in "$root/lib/modules/$1/${folder_of[$2]}/$3".ko{,.xz}; do
		[[ -f $file ]] && echo "$file" && return
	done
}

# put_stock_back RELEASE: Debian 13's DKMS moves stock KVM's files away as it installs slat's. They
# belong where dpkg put them: modprobe needs them there while stock is chosen, and after an upgrade
# of the kernel under its name DKMS would put the old ones back over the new.
put_stock_back() {
	local record file origin

	for record in "$root/var/lib/dkms/slat-kvm/original_module/$1"/*/*.origin; do
		file=${record%.origin}
		origin=$(<"$record")
		[[ $origin == */"$1/${folder_of[stock]}"/* ]] || continue
		# By way of a copy, since /var may be another file system: no half a module may appear.
		if [[ ! -e $root$origin ]]; then
			mkdir -p "$root${origin%/*}"
			cp -p "$file" "$root$origin.new"
			sync "$root$origin.new"
			mv "$root$origin.new" "$root$origin"
		fi
		rm -f "$record" "$file"
		rmdir -p --ignore-fail-on-non-empty "${record%/*}"
	done
}

# has_slat RELEASE: all three modules are there, from the source of that very kernel.
has_slat() {
	local module file version

	version=$(kernel_version "$1")
	for module in "${kvm_modules[@]}"; do
		file=$(module_file "$1" slat "$module") || return
		[[ $version && $(modinfo -F slat_linux "$file") == "$version" ]] || return
	done
}

# dkms_certificate RELEASE: the file that DKMS signs for that kernel with.
dkms_certificate() (
	# shellcheck disable=SC2034 # DKMS's settings are shell code, and may use it.
	kernelver=$1
	set +eu
	for file in "$root"/etc/dkms/framework.conf{,.d/*.conf}; do
		# shellcheck source=/dev/null
		[[ ! -f $file ]] || . "$file" >/dev/null
	done
	echo "$root${mok_certificate:-/var/lib/dkms/mok.pub}"
)

plain_hex() {
	tr -d ': ' | tr A-F a-f | sed 's/^0*//'
}

# signing_key_id RELEASE MODULE_FILE: a signature gives its certificate's serial number, but Linux
# lists a key by its subject key identifier, if it has one. Fails if the certificate is gone.
signing_key_id() {
	local openssl=(openssl x509 -noout -in "$(dkms_certificate "$1")") serial id

	serial=$("${openssl[@]}" -serial 2>/dev/null | cut -d= -f2 | plain_hex) || return
	[[ $serial == "$(modinfo -F sig_key "$2" | plain_hex)" ]] || return
	id=$("${openssl[@]}" -ext subjectKeyIdentifier 2>/dev/null | sed 1d | plain_hex)
	echo "${id:-$serial}"
}

# signature_is_refused RELEASE: the running kernel demands signatures, as under Secure Boot, and
# lacks the key that signed slat for RELEASE. DKMS gives all its keys one name, so a name can show
# only that a key is missing.
signature_is_refused() {
	local file signer id wanted

	grep -qsx Y "$root/sys/module/module/parameters/sig_enforce" ||
		grep -qsE '\[(integrity|confidentiality)]' "$root/sys/kernel/security/lockdown" ||
		return
	file=$(module_file "$1" slat kvm) || return
	signer=$(modinfo -F signer "$file")
	if id=$(signing_key_id "$1" "$file"); then
		wanted=(-E ": 0*$id: X509")
	else
		wanted=(-F -- "$signer")
	fi
	[[ ! $signer ]] || ! grep -qs "${wanted[@]}" "$root/proc/keys"
}

chosen_kvm() {
	[[ -e $stock_choice ]] && echo stock || echo slat
}

# refresh_initramfs RELEASE: few hold KVM, but one that does would boot with its own copy.
refresh_initramfs() {
	local image=$root/boot/initrd.img-$1

	[[ -f $image ]] && grep -qE '/kvm\.ko(\.xz)?$' < <(lsinitramfs "$image" 2>/dev/null) ||
		return 0
	update-initramfs -u -k "$1"
}

# choose_kvm slat|stock: for modprobe, and so for the next boot, on every kernel that has both.
choose_kvm() {
	local release

	if [[ $1 == slat ]]; then
		rm -f "$stock_choice"
	else
		mkdir -p "${stock_choice%/*}"
		{
			echo "# Keeps stock KVM in use. 'slat-kvm use slat' removes this file."
			printf "override %s * ${folder_of[stock]}\n" "${kvm_modules[@]}"
		} >"$stock_choice"
	fi
	for release in $(installed_releases); do
		has_slat "$release" || continue
		depmod "$release"
		refresh_initramfs "$release"
	done
}
