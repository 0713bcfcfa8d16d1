package lockstep

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"math/big"
	"net"
	"os"
	"time"
)

// The authority signs for the gateway. Its key is no secret: only this process trusts it, and this
// process has no network.
var authority struct {
	key         ed25519.PrivateKey
	certificate *x509.Certificate
}

// trustAuthority makes it the system's only root.
func trustAuthority() {
	authority.key = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "settle"}, IsCA: true, BasicConstraintsValid: true}
	certificate, err := x509.ParseCertificate(sign(root, root))
	if err != nil {
		panic(err)
	}
	authority.certificate = certificate
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	os.Setenv("GODEBUG", os.Getenv("GODEBUG")+",x509usefallbackroots=1")
	// It panics if the program has set roots of its own, which then stay.
	defer func() { _ = recover() }()
	x509.SetFallbackRoots(roots)
}

func sign(certificate, parent *x509.Certificate) []byte {
	certificate.SerialNumber, certificate.NotAfter = big.NewInt(1), time.Now().AddDate(1000, 0, 0)
	// This fails only for a name that no certificate can have, and then so does the handshake.
	signed, _ := x509.CreateCertificate(rand.Reader, certificate, parent, authority.key.Public(), authority.key)
	return signed
}

func tlsConfig(host string) *tls.Config {
	leaf := &x509.Certificate{DNSNames: []string{host}}
	if ip := net.ParseIP(host); ip != nil {
		leaf = &x509.Certificate{IPAddresses: []net.IP{ip}}
	}
	chain := [][]byte{sign(leaf, authority.certificate)}
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: chain, PrivateKey: authority.key}},
		// A pipe has no buffer for a ticket that the client is not yet reading.
		SessionTicketsDisabled: true,
	}
}
