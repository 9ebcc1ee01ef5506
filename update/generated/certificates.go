package generated

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
)

// certifiedNames returns a text that changes with the names of the certificates in a pattern's holes.
// A certificate is all random to a comparison of texts, though a chart decides whom it is for.
func certifiedNames(p pattern) (names string) {
	for _, hole := range p.holes() {
		for block, rest := pem.Decode([]byte(hole)); block != nil; block, rest = pem.Decode(rest) {
			if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
				names += fmt.Sprintln(certificate.Subject, certificate.DNSNames, certificate.IPAddresses)
			}
		}
	}
	return names
}
