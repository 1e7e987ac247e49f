package diagnose

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"time"
)

const renewalTime = 14 * 24 * time.Hour // a certificate with less left is worth a warning

// secure makes a handshake that accepts any version and certificate, so that
// checkTLS can say what is wrong with them. No request is sent unless it approves.
func (v *visit) secure(ctx context.Context) (*tls.Conn, error) {
	conn, err := v.dial(ctx, v.address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	secured := tls.Client(conn, &tls.Config{ServerName: v.url.Hostname(), InsecureSkipVerify: true, MinVersion: tls.VersionTLS10})
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secured, nil
}

// open connects for a request, holding the server to the same standard as checkTLS.
func (v *visit) open(ctx context.Context, _, _ string) (net.Conn, error) {
	if v.url.Scheme != "https" {
		return v.dial(ctx, v.address)
	}
	conn, err := v.secure(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := v.trust(conn.ConnectionState().PeerCertificates); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// trust verifies a chain by the provider's rules, and reports whether it passed only as self-signed.
func (v *visit) trust(chain []*x509.Certificate) (selfSigned bool, err error) {
	options := x509.VerifyOptions{DNSName: v.url.Hostname(), Roots: v.Roots, Intermediates: x509.NewCertPool()}
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	leaf := chain[0]
	if _, err = leaf.Verify(options); err == nil || !v.Rules.SelfSigned ||
		leaf.CheckSignature(leaf.SignatureAlgorithm, leaf.RawTBSCertificate, leaf.Signature) != nil {
		return false, err
	}
	options.Roots = x509.NewCertPool()
	options.Roots.AddCert(leaf)
	_, err = leaf.Verify(options)
	return true, err
}

func (v *visit) checkTLS(ctx context.Context) bool {
	if v.url.Scheme != "https" {
		return true
	}
	conn, err := v.secure(ctx)
	if err != nil {
		v.note("tls", Fail, "The handshake failed: "+err.Error(), "Check that this port speaks TLS, and that the server has a certificate for this name.")
		return false
	}
	state := conn.ConnectionState()
	_ = conn.Close()
	if state.Version < tls.VersionTLS12 {
		v.note("tls", Fail, "The server offers nothing newer than "+tls.VersionName(state.Version)+".", "Enable TLS 1.2 or later.")
		return false
	}
	v.note("tls", Pass, tls.VersionName(state.Version), "")

	leaf := state.PeerCertificates[0]
	until := leaf.NotAfter.Format(time.DateOnly)
	switch selfSigned, err := v.trust(state.PeerCertificates); {
	case err != nil:
		v.note("certificate", Fail, err.Error(),
			"Serve a current certificate for this name with its full chain. Browsers fetch a missing intermediate certificate; providers do not.")
		return false
	case time.Until(leaf.NotAfter) < renewalTime:
		v.note("certificate", Warn, "It expires on "+until+".", "Check that it is being renewed.")
	case selfSigned:
		v.note("certificate", Warn, fmt.Sprintf("Self-signed, valid until %s. %s can accept that; most providers cannot.", until, v.Rules.Provider), "")
	default:
		v.note("certificate", Pass, fmt.Sprintf("valid until %s, issued by %s", until, leaf.Issuer), "")
	}
	return true
}
