/** Real libraries on a wrapped DataSource: none is refused, and the trail replays. */
package io.afterimage.jdbc.clients;
