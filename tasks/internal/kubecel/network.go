package kubecel

import (
	"errors"
	"net/netip"
	"net/url"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

var errAmbiguousAddress = errors.New("an address may have no zone, and may not be an IPv4 address mapped to IPv6")

func parseIP(text string) (netip.Addr, error) {
	address, err := netip.ParseAddr(text)
	if address.Zone() != "" || address.Is4In6() {
		err = errAmbiguousAddress
	}
	return address, err
}

func parseCIDR(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if prefix.Addr().Is4In6() {
		err = errAmbiguousAddress
	}
	return prefix, err
}

func addresses() []cel.EnvOption {
	ip := newOpaqueType("net.IP", func(a, b netip.Addr) bool { return a == b })
	cidr := newOpaqueType("net.CIDR", func(a, b netip.Prefix) bool { return a == b })
	return slices.Concat(
		ip.parsers("ip", "isIP", parseIP),
		cidr.parsers("cidr", "isCIDR", parseCIDR),
		containment(cidr, ip, "containsIP", parseIP, netip.Prefix.Contains),
		containment(cidr, cidr, "containsCIDR", parseCIDR, func(outer, inner netip.Prefix) bool {
			return outer.Bits() <= inner.Bits() && outer.Overlaps(inner)
		}),
		[]cel.EnvOption{
			function("ip.isCanonical", cel.BoolType, func(args ...ref.Val) ref.Val {
				address, err := parseIP(as[string](args[0]))
				if err != nil {
					return types.WrapErr(err)
				}
				return types.Bool(address.String() == as[string](args[0]))
			}, cel.StringType),
			getter(ip, "family", cel.IntType, func(address netip.Addr) int {
				if address.Is4() {
					return 4
				}
				return 6
			}),
			getter(ip, "isUnspecified", cel.BoolType, netip.Addr.IsUnspecified),
			getter(ip, "isLoopback", cel.BoolType, netip.Addr.IsLoopback),
			getter(ip, "isLinkLocalMulticast", cel.BoolType, netip.Addr.IsLinkLocalMulticast),
			getter(ip, "isLinkLocalUnicast", cel.BoolType, netip.Addr.IsLinkLocalUnicast),
			getter(ip, "isGlobalUnicast", cel.BoolType, netip.Addr.IsGlobalUnicast),
			getter(cidr, "ip", ip.Type, func(prefix netip.Prefix) ref.Val { return ip.wrap(prefix.Addr(), nil) }),
			getter(cidr, "masked", cidr.Type, func(prefix netip.Prefix) ref.Val { return cidr.wrap(prefix.Masked(), nil) }),
			getter(cidr, "prefixLength", cel.IntType, netip.Prefix.Bits),
			function("string", cel.StringType, func(args ...ref.Val) ref.Val { return types.String(as[netip.Addr](args[0]).String()) }, ip.Type),
			function("string", cel.StringType, func(args ...ref.Val) ref.Val { return types.String(as[netip.Prefix](args[0]).String()) }, cidr.Type),
		},
	)
}

// containment declares a method of a CIDR that takes a value of the type inner, or that value's text.
func containment[T any](
	cidr opaqueType[netip.Prefix], inner opaqueType[T], name string, parse func(string) (T, error), contains func(netip.Prefix, T) bool,
) []cel.EnvOption {
	call := func(args ...ref.Val) ref.Val {
		value := args[1]
		if text, isText := value.(types.String); isText {
			value = inner.wrap(parse(string(text)))
		}
		if types.IsError(value) {
			return value
		}
		return types.Bool(contains(as[netip.Prefix](args[0]), as[T](value)))
	}
	return []cel.EnvOption{
		method(name, cel.BoolType, call, cidr.Type, inner.Type),
		method(name, cel.BoolType, call, cidr.Type, cel.StringType),
	}
}

// parseURL takes an absolute URL or an absolute path.
func parseURL(text string) (*url.URL, error) {
	if _, err := url.ParseRequestURI(text); err != nil {
		return nil, err
	}
	return url.Parse(text) // which, unlike ParseRequestURI, knows of fragments
}

func urls() []cel.EnvOption {
	t := newOpaqueType("kubernetes.URL", func(a, b *url.URL) bool { return a.String() == b.String() })
	return append(t.parsers("url", "isURL", parseURL),
		getter(t, "getScheme", cel.StringType, func(u *url.URL) string { return u.Scheme }),
		getter(t, "getHost", cel.StringType, func(u *url.URL) string { return u.Host }),
		getter(t, "getHostname", cel.StringType, (*url.URL).Hostname),
		getter(t, "getPort", cel.StringType, (*url.URL).Port),
		getter(t, "getEscapedPath", cel.StringType, (*url.URL).EscapedPath),
		getter(t, "getQuery", cel.MapType(cel.StringType, cel.ListType(cel.StringType)),
			func(u *url.URL) map[string][]string { return u.Query() }),
	)
}
