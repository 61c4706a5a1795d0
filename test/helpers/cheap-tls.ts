import tls from 'node:tls';

// Left to itself, Node 20 agrees on P-384 with the API server, which makes each connection twice as dear for both.
tls.DEFAULT_ECDH_CURVE = 'X25519:P-256';
