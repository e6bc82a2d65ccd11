/** What only H2 has: its modes, its TCP server, and the traps of its delta tables. */
package io.afterimage.jdbc.h2;
