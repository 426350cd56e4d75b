<View>
  <Header value="$sentence"/>
  <Labels name="label" toName="video" value="$words"/>
  <Video name="video" value="$video" frameRate="1" height="480"/>
  <VideoRectangle name="box" toName="video"/>
</View>
